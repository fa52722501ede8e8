"""QBET beside its peers. Each contender has a process of its own, so that its memory is its own."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from statistics import geometric_mean
from threading import Barrier
from typing import Any, NamedTuple

import numpy as np
import torch
from cases import VARIANTS, point_of, timed

from qbet_cli.config.model import Model
from qbet_cli.models.machine import device_for, keep_freed_memory, set_threads

MODULES = {"qbet": "with_torch", "tensorcircuit": "with_jax", "pennylane_jit": "with_jax"}
MODULES |= {"torchlayer": "with_torch", "pytorch": "with_torch"}
_SECONDS, _TOLERANCE = 1.0, 2e-4
Case = tuple[str, str]  # a task, and the overrides of a model


class Timing(NamedTuple):
    cold: float  # the first call, with compiling or loading
    warm: float  # for each trial or step
    memory: float  # the process's peak so far, in GB
    outputs: np.ndarray


def _measure(work: str, contender: str, cases: Sequence[Case], barrier: Barrier | None = None) -> dict[Case, Timing]:
    """Processes that share a `barrier` are timed at the same moments."""
    keep_freed_memory()
    found = {}
    for case in cases:
        job = getattr(import_module(MODULES[contender]), work)(point_of(*case), contender, device_for(None))
        began = time.perf_counter()
        job.run()
        cold = time.perf_counter() - began
        if barrier:
            barrier.wait()
        warm = timed(job.run, _SECONDS) / job.units
        print(f"{contender} {' '.join(case)}: {warm * 1e3:.3g} ms", file=sys.stderr)
        found[case] = Timing(cold, warm, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, job.check())
    return found


def _measure_on(core: int, contender: str, cases: Sequence[Case], barrier: Barrier) -> dict[Case, Timing]:
    os.sched_setaffinity(0, {core})
    set_threads(1)
    return _measure("training", contender, cases, barrier)


def _on_every_core(contender: str, cases: Sequence[Case]) -> dict[Case, Timing]:
    """A process on each core, with a run of its own. The time is that of one step of any of them."""
    cores, context = sorted(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(cores), context) as pool:
        barrier = manager.Barrier(len(cores))
        found = list(pool.map(partial(_measure_on, contender=contender, cases=cases, barrier=barrier), cores))
    return {case: found[0][case]._replace(warm=1 / sum(1 / each[case].warm for each in found)) for case in cases}


def in_own_process(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def product_rate() -> float:
    """The machine's float32 matrix-product rate, in FLOP/s."""
    a = torch.randn(2048, 2048, device=device_for(None))
    out = a @ a
    return 2 * 2048**3 / timed(lambda: torch.mm(a, a, out=out), 1)


def _dense_flop(work: str, task: str, model: Model) -> float:
    """Of the blocks' feed-forward and classical attention maps alone: a floor on the arithmetic."""
    trained = {"cifar10": (128, 17, 1), "qm9_smiles": (256, 23, 23)}
    batch, tokens, read = (
        trained.get(task, (0, 0, 0))
        if work == "training"
        else {"cifar10": (32, 6, 1), "qm9_smiles": (32, 5, 1)}.get(task, (32, 5, 5))
    )
    if not batch:
        return 0
    queries = tokens * (model.depth - 1) + read
    projected = 0 if model.has_circuit else queries + 2 * tokens * model.depth - 3 * tokens * (work == "screening")
    return (6 if work == "training" else 2) * batch * model.width**2 * (2 * model.ffn_ratio * queries + projected)


def compare(work: str, tasks: Sequence[str], peers: Sequence[str]) -> Iterator[str]:
    """Lines of a Markdown table. Without a circuit the two JAX peers are one, which runs once."""
    cases = [(task, variant) for task in tasks for variant in VARIANTS[task] if task != "xor" or work == "training"]
    models = {case: point_of(*case).model for case in cases}

    def enters(contender: str, case: Case) -> bool:
        if (contender, work, case[0]) == ("torchlayer", "training", "qm9_smiles") and models[case].has_circuit:
            return False  # It keeps a state for each gate and token, which can take over 10 GB.
        return models[case].has_circuit or contender != "pennylane_jit" or "tensorcircuit" not in peers

    timings = {
        each: in_own_process(_measure, work, each, [case for case in cases if enters(each, case)])
        for each in ("qbet", *peers)
    }
    if work == "training" and not torch.cuda.is_available():  # As `qbet train` does with several runs.
        for each in ("qbet", peers[0]):
            timings[f"{each}, a run a core"] = _on_every_core(each, list(timings[each]))
    rate, ratios = product_rate(), {}
    unit, scale = ("µs a trial", 1e6) if work == "screening" else ("ms a step", 1e3)
    yield f"{work.capitalize()}, warm {unit} (cold seconds). Matrix-product rate: {rate / 1e9:.0f} GFLOP/s.\n"
    yield f"| Task | Model | {' | '.join(timings)} | Fastest peer / qbet | Share of rate |"
    yield "|---" * (len(timings) + 4) + "|"
    for case in cases:
        row = {name: own[case] for name, own in timings.items() if case in own}
        for name, timing in row.items():
            np.testing.assert_allclose(timing.outputs, row["qbet"].outputs, atol=_TOLERANCE, err_msg=f"{name} {case}")
        ours = row.get("qbet, a run a core", row["qbet"]).warm
        ratios[case] = min(timing.warm for name, timing in row.items() if not name.startswith("qbet")) / ours
        share = _dense_flop(work, case[0], models[case]) / ours / rate
        cells = [
            f"{float(f'{row[name].warm * scale:.3g}'):,g} ({row[name].cold:.1f})" if name in row else ""
            for name in timings
        ]
        label = " ".join(word.partition("=")[2] for word in case[1].split())
        yield f"| {case[0]} | {label} | {' | '.join(cells)} | {ratios[case]:.1f} | {f'{share:.0%}' if share else ''} |"
    memory = (f"{max(each.memory for each in own.values()):.1f}" for own in timings.values())
    yield f"| | Peak memory, GB | {' | '.join(memory)} | | |\n"
    main = [ratio for (task, _), ratio in ratios.items() if task != "xor"]
    if main:
        yield f"Without XOR, the ratios' geometric mean is {geometric_mean(main):.1f}, and the lowest {min(main):.1f}."
    if work == "screening" and "cifar10" in tasks:
        # Each variant, by whichever peer is fastest for it: its programs, each compiled once and run for 3 inits.
        total = sum(
            (3 if "canonical" in case[1] else 6)
            * min(own[case].cold + 3e4 * own[case].warm for name, own in timings.items() if name != "qbet")
            for case in cases
            if case[0] == "cifar10" and models[case].has_circuit
        )
        yield f"From these rows, the peers would take {total:.0f} s for the default CIFAR-10 sweep's 81 hybrids."
