"""The product's own simulator: the compiled kernel on a CPU, plain PyTorch elsewhere."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import torch
from torch import Tensor

from qbet_cli.kernels.simd import LANES
from qbet_cli.kernels.statevector import Simulate
from qbet_cli.kernels.tiles import Tokens, expect, fold, has_kernels, is_tiled, unfold
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.backends.sampling import Sampler
from qbet_cli.quantum.circuit import Circuit
from qbet_cli.quantum.plain import Rows, simulate
from qbet_cli.quantum.products import with_products
from qbet_cli.quantum.program import program_of


class Native(Runner):
    tiled = True

    def run(self, circuits: tuple[Circuit, ...], x: Tokens, angles: Sequence[Tensor]) -> Sequence[Tokens]:
        if not is_tiled(x):
            return super().run(circuits, x, angles)
        # The kernel trusts these sizes.
        expect("A circuit's input", x, *x.shape[:-1], circuits[0].inputs)
        for circuit, own in zip(circuits, angles, strict=True):
            expect("A circuit's angles", own, len(x), circuit.angles)
        circuits, x = with_products(circuits, x, axis=-1)
        joined = angles[0] if len(angles) == 1 else torch.cat(list(angles), 1)
        return Simulate.apply(program_of(circuits), x, joined)

    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        if not has_kernels(x):
            return simulate(circuits, x, angles)
        outputs = self.run(circuits, fold(x[:, :, None], LANES), angles)
        return [unfold(out, x.shape[1])[:, :, 0] for out in outputs]


class NativeShots(Sampler):
    def _measure(self, generator: np.random.Generator, exact: Tensor) -> np.ndarray:
        assert self.shots
        chances = np.ascontiguousarray(exact.numpy(), np.float64)
        if not np.isfinite(chances).all():
            raise FloatingPointError("a circuit's input or angle is not finite")
        return generator.multinomial(self.shots, chances / chances.sum(-1, keepdims=True)) / self.shots

    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        with ThreadPoolExecutor(numba.get_num_threads()) as pool:  # NumPy draws without the interpreter's lock.
            return [
                np.concatenate(list(pool.map(self._measure, self.generators, exact.cpu().chunk(len(self.generators)))))
                for exact in Native().run_rows(circuits, x, angles)
            ]
