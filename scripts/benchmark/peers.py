"""QBET beside its peers. Each contender has a process of its own, so that its memory is its own."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np
import torch
from cases import VARIANTS, Work, point_of, timed

from qbet_cli.config.model import Model
from qbet_cli.models.machine import device_for, keep_freed_memory, set_kernel_threads

MODULES = {"qbet": "with_torch", "tensorcircuit": "with_jax", "pennylane_jit": "with_jax"}
MODULES |= {"torchlayer": "with_torch", "pytorch": "with_torch"}
_ROUNDS, _TOLERANCE = 5, 2e-4
_SECONDS = 0.1 if torch.cuda.is_available() else 0.4  # of a turn
Case = tuple[str, str]  # a task, and the overrides of a model


class Timing(NamedTuple):
    cold: float  # the first call, with compiling or loading
    warm: float  # for each trial or step
    memory: float  # the process's peak so far, in GB
    outputs: np.ndarray


_job: Work  # of a contender's process


def _enter(core: int | None) -> None:
    keep_freed_memory()
    if core is not None:
        os.sched_setaffinity(0, {core})
        set_kernel_threads(1)
        torch.set_num_threads(1)


def _prepare(work: str, library: str, device: str | None, case: Case) -> tuple[float, np.ndarray]:
    """The seconds of a first call, and the outputs that all contenders must agree on."""
    global _job
    _job = getattr(import_module(MODULES[library]), work)(point_of(*case), library, device_for(device))
    began = time.perf_counter()
    _job.run()
    return time.perf_counter() - began, _job.check()


def _one_round() -> tuple[float, float]:
    return timed(_job.run, _SECONDS) / _job.units, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


class _Contender:
    """A library in one process on all cores, or in a process on each of `cores`, each with a run of its own."""

    def __init__(self, library: str, cores: Sequence[int | None] = (None,), device: str | None = None) -> None:
        self.library, self.device, context = library, device, multiprocessing.get_context("spawn")
        self.pools = [ProcessPoolExecutor(1, context, _enter, (core,)) for core in cores]

    def __call__(self, function: Any, *arguments: Any) -> list[Any]:
        pending = [pool.submit(function, *arguments) for pool in self.pools]
        return [each.result() for each in pending]


def _measure(work: str, case: Case, contenders: dict[str, _Contender]) -> dict[str, Timing]:
    """The contenders take turns, so that a machine whose speed drifts favours none of them."""
    prepared = {name: each(_prepare, work, each.library, each.device, case)[0] for name, each in contenders.items()}
    rounds = [{name: each(_one_round) for name, each in contenders.items()} for _ in range(_ROUNDS)]
    found = {}
    for name, (cold, outputs) in prepared.items():
        warm = median(1 / sum(1 / seconds for seconds, _ in own[name]) for own in rounds)
        found[name] = Timing(cold, warm, sum(memory for _, memory in rounds[-1][name]), outputs)
        print(f"{name} {' '.join(case)}: {warm * 1e3:.3g} ms", file=sys.stderr)
    return found


def in_own_process(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def product_rate() -> float:
    """The machine's float32 matrix-product rate, in FLOP/s."""
    a = torch.randn(2048, 2048, device=device_for(None))
    out = a @ a
    return 2 * 2048**3 / timed(lambda: torch.mm(a, a, out=out), _SECONDS)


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

    contenders = {each: _Contender(each) for each in ("qbet", *peers)}
    if torch.cuda.is_available():
        contenders["qbet, CPU"] = _Contender("qbet", device="cpu")
    elif work == "training":  # As `qbet train` does with several runs.
        for each in [each for each in contenders if each != "torchlayer"]:
            contenders[f"{each}, a run a core"] = _Contender(each, sorted(os.sched_getaffinity(0)))
    timings: dict[str, dict[Case, Timing]] = {name: {} for name in contenders}
    rates: dict[Case, float] = {}
    for case in cases:
        entered = {name: each for name, each in contenders.items() if enters(each.library, case)}
        for name, timing in _measure(work, case, entered).items():
            timings[name][case] = timing
        rates[case] = product_rate()
    for contender in contenders.values():
        for pool in contender.pools:
            pool.shutdown()
    ratios, gigas = {}, [rate / 1e9 for rate in rates.values()]
    unit, scale = ("µs a trial", 1e6) if work == "screening" else ("ms a step", 1e3)
    yield f"{work.capitalize()}, warm {unit} (cold seconds)."
    yield f"Matrix-product rate: {median(gigas):.0f} GFLOP/s ({min(gigas):.0f} to {max(gigas):.0f}).\n"
    yield f"| Task | Model | {' | '.join(timings)} | Fastest peer / qbet | Share of rate |"
    yield "|---" * (len(timings) + 4) + "|"
    for case in cases:
        row = {name: own[case] for name, own in timings.items() if case in own}
        for name, timing in row.items():
            np.testing.assert_allclose(timing.outputs, row["qbet"].outputs, atol=_TOLERANCE, err_msg=f"{name} {case}")
        ours = row.get("qbet, a run a core", row["qbet"]).warm
        ratios[case] = min(timing.warm for name, timing in row.items() if not name.startswith("qbet")) / ours
        share = _dense_flop(work, case[0], models[case]) / ours / rates[case]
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
