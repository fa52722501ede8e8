"""What the steps of one command share."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING

from qbet_cli.config.plugins import forget_files
from qbet_cli.store.results import Store
from qbet_cli.study.crew.pool import Pool
from qbet_cli.study.listener import Listener
from qbet_cli.study.request import Request
from qbet_cli.tasks.loading import forget_data

if TYPE_CHECKING:
    from qbet_cli.study.currency import Currency
    from qbet_cli.study.launching import Launcher


class Context:
    """PyTorch loads only once there is something to compute, so mistakes and stored results are answered sooner."""

    def __init__(self, request: Request, listener: Listener) -> None:
        forget_files()
        forget_data()
        self.request, self.listener = request, listener
        self.settings = request.steering()
        self.store = Store(self.settings.output_dir, self.settings.dry_run)
        self.pool = Pool()

    @cached_property
    def launch(self) -> Launcher:
        from qbet_cli.study.launching import Launcher

        return Launcher(self.request, self.settings, self.store, self.listener, self.pool)

    def expect(self, jobs: int) -> None:
        """About this many training jobs are coming."""
        settings = self.settings
        if not (settings.dry_run or self.request.hydra):
            self.pool.start_early(min(jobs, settings.workers or (1 if settings.threads else jobs)))

    def check_launcher(self) -> None:
        """A wrong device or launcher is refused at once, in a dry run too, and even if nothing is left to do."""
        if self.settings.device or self.request.hydra:
            self.launch  # noqa: B018

    @cached_property
    def currency(self) -> Currency:
        from qbet_cli.study.currency import Currency

        return Currency(self.store, self.listener, self.settings.data)

    def under(self, request: Request) -> Context:
        """The same command, once more is known of it, such as its task."""
        context = copy.copy(self)
        context.request = request
        context.settings = context.request.steering()
        return context

    def note_damage(self, consequence: str) -> None:
        for text in self.store.damage.values():
            self.listener.note(f"{text} {consequence}")
        self.store.damage.clear()

    def note_skipped(self) -> None:
        for reason, count in self.request.skipped.items():
            self.listener.note(f"Skipped {count:,} {reason}")
        self.request.skipped.clear()
