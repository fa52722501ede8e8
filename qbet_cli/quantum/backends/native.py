"""The product's own simulator: the compiled kernel on a CPU, plain PyTorch elsewhere."""

import math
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
from qbet_cli.quantum.evolution import Rows
from qbet_cli.quantum.plain import simulate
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
        circuits, x = with_products(circuits, x)
        joined = angles[0] if len(angles) == 1 else torch.cat(list(angles), 1)
        return Simulate.apply(program_of(circuits), x, joined)

    def run_rows(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> Sequence[Rows]:
        if not has_kernels(x):
            return simulate(circuits, x, angles)
        outputs = self.run(circuits, fold(x[:, :, None], LANES), angles)
        return [unfold(out, x.shape[1])[:, :, 0] for out in outputs]


def _chances(exact: Tensor) -> np.ndarray:
    chances = np.ascontiguousarray(exact.cpu().numpy(), np.float64)
    if not np.isfinite(chances).all():
        raise FloatingPointError("a circuit's input or angle is not finite")
    return chances / chances.sum(-1, keepdims=True)


class NativeShots(Sampler):
    def frequencies(self, circuits: tuple[Circuit, ...], x: Rows, angles: Sequence[Tensor]) -> list[np.ndarray]:
        shots, members = self.shots, len(self.generators)
        assert shots
        shares = [_chances(exact) for exact in Native().run_rows(circuits, x, angles)]
        copies = math.ceil(len(x) / members)

        def measure(member: int) -> None:
            """Replaces its chances by frequencies."""
            for share in shares:
                own = share[member * copies : (member + 1) * copies]
                own[:] = self.generators[member].multinomial(shots, own) / shots

        threads = min(numba.get_num_threads(), members)
        if threads == 1:
            for member in range(members):
                measure(member)
        else:
            with ThreadPoolExecutor(threads) as pool:  # NumPy draws without the interpreter's lock.
                list(pool.map(measure, range(members)))
        return shares
