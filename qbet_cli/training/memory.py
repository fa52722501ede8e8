"""The memory that training takes, found from one small step, and how work is cut to fit."""

from contextlib import suppress
from typing import NamedTuple

import torch
from torch import Tensor

from qbet_cli.config.identity import Run
from qbet_cli.config.specs import Backend
from qbet_cli.models.building import network_for
from qbet_cli.models.machine import using_threads
from qbet_cli.models.memory import check_fits
from qbet_cli.models.weights import count_parameters
from qbet_cli.quantum.backends.native import Native
from qbet_cli.tasks import options_of_run
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import learner_class

_COPIES = 7  # of each weight: itself, its gradient, Adam's two moments, the best so far, a checkpoint, and scratch
_EXAMPLES = 16  # in the small step
# A batch whose activations would take more than this is taken in parts. That changes the rounding of its gradient,
# so it does not depend on the machine.
PART_BYTES = 2**30


class Footprint(NamedTuple):
    """Of one run."""

    size: float = 0  # bytes
    part: int | None = None  # how many examples of a batch are taken at once, if not all


def _bytes_per_example(run: Run, data: Dataset, device: torch.device) -> tuple[float, int]:
    """What autograd keeps of a step, other than weights; and the number of training examples."""
    small = run.but(recipe=run.recipe.but(batch_size=_EXAMPLES), backend=Backend())
    learner = learner_class(run)([small], data, device)
    weights = {each.data_ptr() for module, _ in learner.trained.values() for each in module.parameters()}
    kept: dict[int, int] = {}
    most = 0

    def keep(tensor: Tensor) -> Tensor:
        nonlocal most
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in weights:
            kept[storage.data_ptr()] = storage.nbytes()
            most = max(most, sum(kept.values()))
        return tensor.detach()

    def use(tensor: Tensor) -> Tensor:
        kept.pop(tensor.untyped_storage().data_ptr(), None)
        return tensor

    with using_threads(1), torch.autograd.graph.saved_tensors_hooks(keep, use):  # The hooks see one thread.
        learner.train_step(0)
    examples = len(data.arrays[learner.options.examples])
    return learner.memory_factor * most / min(_EXAMPLES, examples), examples


def footprint(run: Run, data: Dataset, device: torch.device, free: float) -> Footprint:
    """Refuses a run that cannot fit in `free` bytes. A faulty model passes: its run will fail, and record why."""
    if not run.model.takes_steps:
        return Footprint(8 * sum(array.size for array in data.arrays.values()))  # It holds the data twice, as floats.
    learner, weights = learner_class(run), 0
    with suppress(Exception):
        network = network_for(run.model, learner.problem(options_of_run(run), data.facts), Native())
        weights = 4 * _COPIES * count_parameters(network) * learner.members_for(run, data)
    check_fits("Training", run.model, weights, free)
    try:
        each, examples = _bytes_per_example(run, data, device)
    except Exception:
        return Footprint()
    batch, part = min(run.recipe.batch_size or examples, examples), None
    # A user's module may keep statistics of the batch, as batch normalisation does.
    if batch * each > PART_BYTES and learner.splits_batches and not run.model.has_own_code:
        batch = part = 1 << max(1, int(PART_BYTES / each)).bit_length() - 1
    check_fits("Training", run.model, weights + batch * each, free, *(["batch_size"] if part is None else []))
    return Footprint(weights + batch * each, part)
