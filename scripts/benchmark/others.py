"""LZ76, sizes that nothing was tuned to, profiles, and `screen()`."""

import time
from collections.abc import Iterator

import numpy as np
import torch
import with_torch
from cases import Work, learner_of, point_of, timed
from torch import nn

from qbet_cli import lz_complexity, screen
from qbet_cli.complexity.lz76 import complexities, pack
from qbet_cli.models.machine import device_for, keep_freed_memory
from qbet_cli.tasks.graphs.learner import sample as sample_graphs
from qbet_cli.tasks.smiles.learner import draw_tokens

SIZES = [
    *(("cifar10", each) for each in ("", "width=16", "width=32", "width=128", "width=256", "patches=64", "depth=4")),
    *(("cifar10", each) for each in ("reps=6", "n_bits=7", "n_bits=10", "shots=1024")),
    ("cifar10", "shots=1024 qsam=v3 measurement=paulis"),
    ("cifar10", "qsam=v3 measurement=paulis width=256"),
    ("cifar10", "qsam=canonical width=256"),
    ("qm9_graph", ""),
    ("qm9_graph", "width=10"),
]
PROFILED = [("screening", "cifar10", "qsam=classical"), ("screening", "qm9_smiles", "qsam=classical")]
PROFILED += [
    ("training", "cifar10", "qsam=classical"),
    ("training", "cifar10", "qsam=v1"),
    ("training", "qm9_smiles", "qsam=v1"),
]
PROFILED += [("training", "qm9_graph", "qsam=gan_v1"), ("training", "xor", "architecture=vqc")]


def lz76() -> Iterator[str]:
    from antropy.entropy import _lz_complexity  # Its compiled core: the public wrapper costs several times more.

    yield "| Bits | antropy, ns a table | qbet | Ratio | qbet from unpacked bits |\n|---|---|---|---|---|"
    for length in (32, 128):
        bits = np.random.default_rng(0).random((100_000, length)) < 0.5
        packed, few = pack(bits), bits[:2000].astype(np.uint32)
        back = few[:, ::-1].copy()

        def theirs(rows: np.ndarray = few, mirrored: np.ndarray = back) -> list[int]:
            return [_lz_complexity(a) + _lz_complexity(b) for a, b in zip(rows, mirrored, strict=True)]

        np.testing.assert_array_equal(np.multiply(theirs(), np.log2(length) / 2), complexities(packed, length)[:2000])
        peer = timed(theirs, 1) / len(few)
        ours = timed(lambda p=packed, n=length: complexities(p, n), 1) / len(bits)
        whole = timed(lambda b=bits: lz_complexity(b), 1) / len(bits)
        yield f"| {length} | {peer * 1e9:,.0f} | {ours * 1e9:.0f} | {peer / ours:.0f} | {whole * 1e9:.0f} |"


def _warm(job: Work) -> float:
    job.run()
    return timed(job.run, 0.7) / job.units


def scaling() -> Iterator[str]:
    keep_freed_memory()
    device = device_for(None)
    yield "| Task | Overrides | Screening, µs a trial | Training, ms a step |\n|---|---|---|---|"
    for task, overrides in SIZES:
        point, cells = point_of(task, overrides), ["", ""]
        if not overrides.startswith("patches"):
            cells[0] = f"{_warm(with_torch.screening(point, 'qbet', device)) * 1e6:,.0f}"
        if not overrides.startswith(("n_bits", "shots")):
            cells[1] = f"{_warm(with_torch.training(point, 'qbet', device)) * 1e3:,.1f}"
        yield f"| {task} | {f'`{overrides}`' if overrides else 'defaults'} | {' | '.join(cells)} |"
    if device.type == "cuda":
        learner = learner_of(point_of("cifar10", ""), device, 10)
        learner.train_step(0)
        yield f"| cifar10 | 10 seeds as one ensemble | | {timed(lambda: learner.train_step(1), 2) * 1e3:.1f} |"


def molecules() -> Iterator[str]:
    """Untrained models never end a string early, so this is the longest that drawing takes."""
    keep_freed_memory()
    decoder = learner_of(point_of("qm9_smiles", ""), device_for(None))
    chances = torch.full((1, 1024, 23), 0.9, device=decoder.device)
    draw_tokens(decoder.network, chances)
    seconds = timed(lambda: draw_tokens(decoder.network, chances), 1)
    yield f"Drawing 23 tokens from the v1 decoder: {seconds / 1024 * 1e6:.0f} µs a molecule."
    gan = learner_of(point_of("qm9_graph", ""), device_for(None))
    sample_graphs(gan.network, gan.dataset.facts, [0], "warm", 16)
    seconds = timed(lambda: sample_graphs(gan.network, gan.dataset.facts, [0], "timed", 5000), 1)
    yield f"Drawing and judging 5,000 graphs from gan_v1: {seconds:.2f} s."


def profile() -> Iterator[str]:
    """Where the time goes in the rows that are least ahead of the peers."""
    keep_freed_memory()
    yield "| Work | Largest shares of the time, under the profiler |\n|---|---|"
    for work, task, overrides in PROFILED:
        job = getattr(with_torch, work)(point_of(task, overrides), "qbet", device_for(None))
        job.run()
        with torch.profiler.profile() as profiler:
            began = time.perf_counter()
            for _ in range(10):
                job.run()
            spent = (time.perf_counter() - began) * 1e6
        events = sorted(profiler.key_averages(), key=lambda event: -event.self_cpu_time_total)
        shares = [f"{event.key.removeprefix('aten::')} {event.self_cpu_time_total / spent:.0%}" for event in events[:5]]
        yield (
            f"| {work}, {task} `{overrides}` | {', '.join(shares)}; "
            f"{sum(event.count for event in events) // 10:,} operations a call |"
        )


def _mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 1))


def api() -> Iterator[str]:
    inputs = (torch.arange(32)[:, None] >> torch.arange(4, -1, -1) & 1).float()

    @torch.no_grad()
    def plain_loop() -> None:
        for _ in range(100_000):
            (_mlp()(inputs) > 0).numpy()

    screen(_mlp, trials=100, init=torch.randn)
    yield "| 100,000 trials of a 5-16-1 perceptron | Seconds |\n|---|---|"
    yield f"| A plain loop that rebuilds it, and scores nothing | {timed(plain_loop, 0.1):.2f} |"
    yield f"| `screen(make_model)` | {timed(lambda: screen(_mlp, trials=100_000), 0.1):.2f} |"
    yield (
        "| `screen(make_model, "
        f"init=torch.randn)` | {timed(lambda: screen(_mlp, trials=100_000, init=torch.randn), 1):.2f} |"
    )
