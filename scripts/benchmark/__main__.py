"""Benchmarks, printed as Markdown. Needs the `benchmark` extra, and an otherwise idle machine."""

import argparse

import others
import peers
import torch
from cases import VARIANTS

if __name__ == "__main__":
    parts = ["screening", "training", "lz76", "commands", "scaling", "api", "molecules", "profile"]
    usual = ["tensorcircuit", "pennylane_jit", "torchlayer", *(["pytorch"] if torch.cuda.is_available() else [])]
    parser = argparse.ArgumentParser("python scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--tasks", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    parser.add_argument("--peers", nargs="+", choices=list(peers.MODULES)[1:], default=usual)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for part in arguments.parts or parts:
        compared = part in ("screening", "training")
        for line in peers.compare(part, arguments.tasks, arguments.peers) if compared else getattr(others, part)():
            print(line, flush=True)
        print()
