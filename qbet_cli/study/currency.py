"""Whether stored results are still what the code computes.

A result is stored with a *witness*: a few numbers that the code gave at the time. Once qbet's source or a
library's version differs, the witness is computed again, and a result whose witness moved is marked as outdated.
A user's own code can import anything, so its witnesses are computed by every command. docs/results.md says
what escapes this.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Identity, Run, Screening
from qbet_cli.errors import DamagedError, MissingCodeError, QbetError
from qbet_cli.models.weights import member_state
from qbet_cli.screening import witness as of_probes
from qbet_cli.store.files import Arrays
from qbet_cli.store.folder import Folder
from qbet_cli.store.records import Check, Facts, Metrics, RunResult
from qbet_cli.store.results import Store
from qbet_cli.store.rows import StoredRun
from qbet_cli.study.judging import Evidence, Finding, Witness, files_of, finding, judged
from qbet_cli.study.listener import Listener, counted
from qbet_cli.tasks import options_of_run
from qbet_cli.tasks.dataset import without_downloads
from qbet_cli.tasks.learner import learner_class
from qbet_cli.tasks.loading import data_of
from qbet_cli.training import witness as of_runs
from qbet_cli.training.trained import restored

S = TypeVar("S", Screening, Run)


def _under(prefix: str, checkpoint: Arrays) -> Arrays:
    """Its arrays with this prefix, but for the optimiser's state."""
    names = [name for name in checkpoint if name.startswith(prefix) and ":" not in name]
    return {name.removeprefix(prefix): checkpoint[name] for name in names}


def _last_validated(run: Run, folder: Folder) -> tuple[Arrays, Metrics] | None:
    """Weights of an unfinished run, and their scores if it has finished an epoch. None without a checkpoint."""
    checkpoint, goal = folder.arrays("checkpoint"), options_of_run(run).goal
    if checkpoint is None:
        return None
    curves = _under("curve/", checkpoint)
    if curves:
        point = goal.merit(curves[goal.metric]).argmax() if learner_class(run).keeps_best else -1
        return _under("best/", checkpoint), {name: values[point].item() for name, values in curves.items()}
    return _under("network/", checkpoint), {}


class Currency:
    def __init__(self, store: Store, listener: Listener, data_path: str | None) -> None:
        self.store, self.listener, self.data_path = store, listener, data_path
        self._seen: set[str] = set()  # the ids that this command has checked
        self._steps: dict[str, list[float]] = {}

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

    def _resolved(self, wanted: Sequence[S], stored: list[S], current: list[S]) -> list[S]:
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
        self._begin(spec, partial(of_probes.witness, spec))

    def begin_run(self, run: Run, facts: Facts) -> None:
        self._begin(run, lambda: {"steps": self._first_steps(run, facts)})

    def _begin(self, spec: Identity, witness: Callable[[], Witness]) -> None:
        """Record the witness of a result that is about to be made."""
        if self.store.check(spec) is None:
            try:
                check = Check(edition=edition(), witness=witness(), files=files_of(spec))
            except Exception:  # The work itself will fail too, and record why.
                return
            self.store.mark(spec, check)
            self._seen.add(spec.id)

    def _first_steps(self, run: Run, facts: Facts) -> list[float]:
        """Seeds and learning rates share them."""
        key = of_runs.steps_run(run).job
        if key not in self._steps:
            self._steps[key] = of_runs.first_steps(run, facts)
        return self._steps[key]

    def _check_screening(self, spec: Screening) -> bool:
        def from_the_result() -> Finding:
            return finding(of_probes.tables_agree(spec, self.store.trials(spec)), "logits")

        return self._check(spec, Evidence(partial(of_probes.witness, spec), from_the_result))

    def check_run(self, run: StoredRun) -> bool:
        """Returns whether it has just been found outdated."""
        record, folder = run.record, self.store.run(run.spec)
        facts = record.facts
        if facts is None:
            return self._check_unfinished(run)

        def witness(afresh: bool = False) -> Witness:
            found = {"steps": (of_runs.first_steps if afresh else self._first_steps)(run.spec, facts)}
            if isinstance(record, RunResult):
                found["outputs"] = of_runs.outputs(record, folder.needed_arrays("weights"))
            return found

        def from_the_result() -> Finding:
            if not isinstance(record, RunResult):
                return "unknown"
            return self._validated(record, folder.needed_arrays("weights"))

        return self._check(run.spec, Evidence(witness, from_the_result, partial(witness, afresh=True)))

    def _validated(self, result: RunResult, weights: Arrays) -> Finding:
        agrees = of_runs.validation_agrees(result, weights, [result.data_path, self.data_path])
        if agrees is not False and result.format == 1 and not of_runs.trains_as_in_format_1(result, weights):
            return "steps"
        return finding(agrees, "outputs")

    def _check_unfinished(self, run: StoredRun) -> bool:
        """A plan of format 1 has no facts, so its data gives them, and its checkpoint stands for a result."""
        spec, plan, folder = run.spec, run.record, self.store.run(run.spec)

        def facts() -> Facts | None:
            for path in (plan.data_path, self.data_path):
                with without_downloads(), suppress(QbetError):
                    return data_of(spec, path).facts
            return None

        def witness() -> Witness:
            known = facts()
            return {} if known is None else {"steps": of_runs.first_steps(spec, known)}

        def from_the_checkpoint() -> Finding:
            known, reached = facts(), _last_validated(spec, folder)
            if known is None or reached is None:
                return "unknown"
            weights, metrics = reached
            if not metrics and self._screening_moved(spec):
                return "steps"
            result = RunResult.model_construct(
                format=plan.format, spec=spec, data_path=plan.data_path, facts=known, metrics=metrics
            )
            lacks_buffers = member_state(restored(result, weights)).keys() != weights.keys()
            return "steps" if lacks_buffers else self._validated(result, weights)

        return self._check(spec, Evidence(witness, from_the_checkpoint))

    def _screening_moved(self, run: Run) -> bool:
        """Whether a screening of its design that is as old as format 1 is outdated."""
        records = self.store.screenings(run.task)
        specs = [record.spec for record in records if record.format == 1 and record.spec.model.id == run.model.id]
        self._note([spec for spec in specs if self._check_screening(spec)], "screening")
        return any(self.store.outdated(spec) for spec in specs)

    def _check(self, spec: Identity, evidence: Evidence) -> bool:
        """Bring a result's mark up to date. Returns whether it has just been found outdated."""
        old = self.store.check(spec)
        if spec.id in self._seen or (old and old.edition == edition() and not spec.model.has_own_code):
            return False
        self._seen.add(spec.id)
        with suppress(MissingCodeError, DamagedError):  # Then nothing can be told, and using it names the cause.
            new = judged(spec, old, evidence)
            if new and new != old:
                self.store.mark(spec, new)
        return bool(self.store.outdated(spec)) and not (old and old.outdated)
