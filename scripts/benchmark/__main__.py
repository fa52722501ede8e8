"""Benchmarks, printed as Markdown. Needs the `benchmark` extra, and an otherwise idle machine."""

import argparse

import grids
import others
import peers
import torch
import whole_jobs
from cases import VARIANTS

PARTS = {
    "grids": grids.grids,
    "lz76": others.lz76,
    "commands": whole_jobs.commands,
    "busy": whole_jobs.busy,
    "tables": whole_jobs.tables,
    "scaling": others.scaling,
    "api": others.api,
    "molecules": others.molecules,
    "profile": others.profile,
}

if __name__ == "__main__":
    parts = ["screening", "training", *PARTS]
    usual = ["tensorcircuit", "pennylane_jit", "torchlayer", *(["pytorch"] if torch.cuda.is_available() else [])]
    parser = argparse.ArgumentParser("python scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--tasks", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    parser.add_argument("--peers", nargs="+", choices=list(peers.MODULES)[1:], default=usual)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for part in arguments.parts or parts:
        for line in PARTS[part]() if part in PARTS else peers.compare(part, arguments.tasks, arguments.peers):
            print(line, flush=True)
        print()
