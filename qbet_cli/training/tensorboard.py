"""Learning curves as TensorBoard events."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from qbet_cli.config.identity import Run
from qbet_cli.store.files import Arrays


class CurveLog(ExitStack):
    """A folder of events for each seed. TensorBoard drops what an interrupted run wrote from `epoch` on."""

    def __init__(self, root: Path, runs: Sequence[Run], epoch: int) -> None:
        super().__init__()
        folders = (str(root / "tensorboard" / run.task / run.id) for run in runs)
        self.writers = [
            self.enter_context(SummaryWriter(folder, purge_step=epoch, flush_secs=10)) for folder in folders
        ]

    def add_latest(self, curves: Arrays) -> None:
        for member, writer in enumerate(self.writers):
            for name in curves.keys() - {"epoch"}:
                writer.add_scalar(name, curves[name][member, -1], int(curves["epoch"][member, -1]))
