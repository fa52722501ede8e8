"""Whether stored results are still what the code computes.

A result is stored with a *witness*: a few numbers that the code gave at the time. Once qbet's source or a
library's version differs, the witness is computed again, and a result whose witness moved is marked as outdated.
A user's own code can import anything, so its witnesses are computed by every command. docs/results.md says
what escapes this.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Identity, Run, Screening
from qbet_cli.errors import DamagedError, MissingCodeError
from qbet_cli.store.records import Check, Facts
from qbet_cli.store.results import Store
from qbet_cli.store.rows import StoredRun
from qbet_cli.study.judging import Evidence, Witness, files_of, judged
from qbet_cli.study.listener import Listener, counted

if TYPE_CHECKING:
    from qbet_cli.study.evidence import Examiner


class Currency:
    def __init__(self, store: Store, listener: Listener, data_path: str | None) -> None:
        self.store, self.listener, self.data_path = store, listener, data_path
        self._seen: set[str] = set()  # the ids that this command has checked

    @cached_property
    def _examiner(self) -> Examiner:
        """It loads PyTorch, which results of this edition have no need of."""
        from qbet_cli.study.evidence import Examiner

        return Examiner(self.store, self.data_path, self._screening_moved)

    def current_screenings(self, task: str, wanted: Sequence[Screening] = ()) -> list[Screening]:
        """Check the task's screenings, and give each wanted one the id under which it is, or will be, stored."""
        stored = [record.spec for record in self.store.screenings(task)]
        self._note([spec for spec in stored if self._check_screening(spec)], "screening")
        last_asked = {row.spec.id for row in self.store.screen_rows(task) if not row.outdated}
        stored.sort(key=lambda spec: spec.id in last_asked)
        return self._resolved(wanted, stored, [spec for spec in stored if not self.store.outdated(spec)])

    def current_runs(self, task: str, wanted: Sequence[Run] = ()) -> list[Run]:
        """The same for its runs."""
        runs = self.store.runs(task)
        marks = [self.store.outdated(run.spec) for run in runs]
        self._note([run.spec for run in runs if self.check_run(run)], "run")
        if marks != [self.store.outdated(run.spec) for run in runs]:
            runs = self.store.runs(task)
        return self._resolved(wanted, [run.spec for run in runs], [run.spec for run in runs if not run.outdated])

    def _resolved[S: (Screening, Run)](self, wanted: Sequence[S], stored: list[S], current: list[S]) -> list[S]:
        standing, taken = {spec.job: spec for spec in current}, {spec.id for spec in stored}
        resolved = []
        for asked in wanted:
            spec = asked.but(model=asked.model.without_digests(), revision=None)
            while spec.id in taken:
                spec = spec.but(revision=(spec.revision or 0) + 1)
            resolved.append(standing.get(spec.job, spec))
        return resolved

    def _note(self, outdated: Sequence[Identity], noun: str) -> None:
        if outdated:
            first = outdated[0]
            self.listener.note(
                f"{first.task}: {counted(len(outdated), f'stored {noun}')} went out of date, and will be left out. "
                f"For {first.id} ({first.label}), {self.store.outdated(first)}."
            )

    def begin_screening(self, spec: Screening) -> None:
        self._begin(spec, self._examiner.of_screening(spec).witness)

    def begin_run(self, run: Run, facts: Facts) -> None:
        self._begin(run, lambda: {"steps": self._examiner.first_steps(run, facts)})

    def _begin(self, spec: Identity, witness: Callable[[], Witness]) -> None:
        """Record the witness of a result that is about to be made."""
        if self.store.check(spec) is None:
            try:
                check = Check(edition=edition(), witness=witness(), files=files_of(spec))
            except Exception:  # The work itself will fail too, and record why.
                return
            self.store.mark(spec, check)
            self._seen.add(spec.id)

    def _check_screening(self, spec: Screening) -> bool:
        return self._check(spec, lambda: self._examiner.of_screening(spec))

    def check_run(self, run: StoredRun) -> bool:
        """Returns whether it has just been found outdated."""
        return self._check(run.spec, lambda: self._examiner.of_run(run))

    def _screening_moved(self, run: Run) -> bool:
        """Whether a screening of its design that is as old as format 1 is outdated."""
        records = self.store.screenings(run.task)
        specs = [record.spec for record in records if record.format == 1 and record.spec.model.id == run.model.id]
        self._note([spec for spec in specs if self._check_screening(spec)], "screening")
        return any(self.store.outdated(spec) for spec in specs)

    def _check(self, spec: Identity, evidence: Callable[[], Evidence]) -> bool:
        """Bring a result's mark up to date. Returns whether it has just been found outdated."""
        old = self.store.check(spec)
        if spec.id in self._seen or (old and old.edition == edition() and not spec.model.has_own_code):
            return False
        self._seen.add(spec.id)
        with suppress(MissingCodeError, DamagedError):  # Then nothing can be told, and using it names the cause.
            new = judged(spec, old, evidence())
            if new and new != old:
                self.store.mark(spec, new)
        return bool(self.store.outdated(spec)) and not (old and old.outdated)
