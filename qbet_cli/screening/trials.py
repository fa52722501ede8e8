"""A screening job: a range of trials across configurations, which share each trial's draws."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numba
import numpy as np
import torch

from qbet_cli.complexity.lz76 import pack
from qbet_cli.config.identity import Screening
from qbet_cli.errors import cause_of
from qbet_cli.kernels.stream import Stream
from qbet_cli.models.adapter import UserModule
from qbet_cli.models.building import circuits_of, probe_for
from qbet_cli.models.weights import SharedDraws, count_parameters, initialise
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.plain import floats_per_row
from qbet_cli.store.results import SAVE_SECONDS, Store

_CPU_FLOATS, _GPU_FLOATS = 2**23, 2**30  # for each thread; in all


class Prober:
    """Computes one configuration's logits for any trials."""

    def __init__(self, spec: Screening, device: torch.device) -> None:
        self.spec, self.runner = spec, runner_for(spec.backend)
        self.probe = probe_for(spec.model, spec.probe, self.runner).to(device)
        rows = 2**spec.probe.n_bits * (spec.probe.n_bits + 1)
        compiled = device.type == "cpu" and self.runner.tiled
        width = getattr(spec.model, "width", 16)
        state_floats = max(map(floats_per_row, circuits_of(self.probe).values()), default=8)
        row_floats = 6 * width if compiled else 16 * width + state_floats
        floats = count_parameters(self.probe) + rows * row_floats
        room = _CPU_FLOATS * min(numba.get_num_threads(), 8)
        if device.type == "cuda":
            room = min(_GPU_FLOATS, torch.cuda.get_device_properties(device).total_memory // 16)
        # How many trials to run at once: enough to hide Python's overhead, few enough to stay in cache.
        fitting = max(1, room // floats) if spec.backend.name == "native" else 1
        # A user's module is an object for each trial, and is slow enough for progress to need short chunks.
        most = 32 if any(isinstance(each, UserModule) for each in self.probe.modules()) else 2**14
        self.chunk = min(most, 1 << fitting.bit_length() - 1)

    @torch.inference_mode()
    def logits(self, trials: range, shared: SharedDraws | None = None) -> torch.Tensor:
        stream = Stream(self.spec.seed, np.arange(trials.start, trials.stop))
        initialise(self.probe, stream, shared)
        self.runner.reseed(stream)
        return self.probe()

    def tables(self, trials: range, shared: SharedDraws | None = None) -> np.ndarray:
        logits = self.logits(trials, shared).cpu().numpy()
        if not np.isfinite(logits).all():
            raise FloatingPointError(f"a logit of trial {trials[np.argmin(np.isfinite(logits).all(1))]} is not finite")
        return pack(logits > 0)


@dataclass(frozen=True)
class ScreenJob:
    specs: Sequence[Screening]  # with one seed
    trials: range
    again: bool = False  # the trials are stored already, and are being recomputed

    @property
    def size(self) -> int:
        return len(self.specs) * len(self.trials)

    def __call__(self, store: Store, device: torch.device, advance: Callable[[float], None]) -> None:
        probers = {spec.id: Prober(spec, device) for spec in self.specs}
        held: dict[str, list[np.ndarray]] = {key: [] for key in probers}
        starts, saved = dict.fromkeys(probers, self.trials.start), time.monotonic()

        def save() -> None:
            for key, prober in probers.items():
                if held[key]:
                    tables = np.concatenate(held[key])
                    folder = store.trials(prober.spec)
                    (folder.again() if self.again else folder).add(starts[key], tables)
                    held[key], starts[key] = [], starts[key] + len(tables)

        chunk = min(prober.chunk for prober in probers.values())
        for start in self.trials[::chunk]:
            trials = range(start, min(start + chunk, self.trials.stop))
            shared: SharedDraws = {}
            for key, prober in list(probers.items()):
                try:
                    held[key].append(prober.tables(trials, shared))
                except Exception as error:
                    store.trials(probers.pop(key).spec).fail(cause_of(error))
                advance(len(trials))
                if time.monotonic() - saved > SAVE_SECONDS:
                    save()
                    saved = time.monotonic()
        save()


def jobs_for(
    specs: Sequence[Screening], missing: Mapping[str, list[range]], pieces: int, again: bool
) -> Iterator[ScreenJob]:
    """Jobs that fill the gaps, each cut into `pieces`. A job holds the models that have most to share."""
    families: dict[Any, list[Screening]] = {}
    for spec in specs:
        size = tuple(getattr(spec.model, name) for name in spec.model.size)
        family = (spec.task, spec.seed, spec.model.architecture, size, spec.probe.n_bits, spec.backend.name)
        families.setdefault(family, []).append(spec)
    for members in families.values():
        edges = sorted({edge for spec in members for gap in missing[spec.id] for edge in (gap.start, gap.stop)})
        for start, stop in pairwise(edges):
            lacking = [spec for spec in members if any(start in gap for gap in missing[spec.id])]
            cuts = sorted({start + (stop - start) * i // pieces for i in range(pieces + 1)})
            if lacking:
                yield from (ScreenJob(lacking, range(*pair), again) for pair in pairwise(cuts))
