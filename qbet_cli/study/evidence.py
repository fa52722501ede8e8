"""What the present code gives for a stored result, for `currency` to judge it by."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from qbet_cli.config.identity import Run, Screening
from qbet_cli.errors import QbetError
from qbet_cli.models.weights import member_state
from qbet_cli.screening import witness as of_probes
from qbet_cli.store.files import Arrays
from qbet_cli.store.folder import Folder
from qbet_cli.store.records import Facts, Metrics, RunResult
from qbet_cli.store.results import Store
from qbet_cli.store.rows import StoredRun
from qbet_cli.study.judging import Evidence, Finding, Witness, finding
from qbet_cli.tasks import options_of_run
from qbet_cli.tasks.dataset import without_downloads
from qbet_cli.tasks.learner import learner_class
from qbet_cli.tasks.loading import data_of
from qbet_cli.training import witness as of_runs
from qbet_cli.training.trained import restored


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


class Examiner:
    def __init__(self, store: Store, data_path: str | None, screening_moved: Callable[[Run], bool]) -> None:
        self.store, self.data_path, self.screening_moved = store, data_path, screening_moved
        self._steps: dict[str, list[float]] = {}

    def first_steps(self, run: Run, facts: Facts) -> list[float]:
        """Seeds and learning rates share them."""
        key = of_runs.steps_run(run).job
        if key not in self._steps:
            self._steps[key] = of_runs.first_steps(run, facts)
        return self._steps[key]

    def of_screening(self, spec: Screening) -> Evidence:
        def from_the_result() -> Finding:
            return finding(of_probes.tables_agree(spec, self.store.trials(spec)), "logits")

        return Evidence(partial(of_probes.witness, spec), from_the_result)

    def of_run(self, run: StoredRun) -> Evidence:
        record, folder = run.record, self.store.run(run.spec)
        facts = record.facts
        if facts is None:
            return self._of_unfinished(run)

        def witness(afresh: bool = False) -> Witness:
            found = {"steps": (of_runs.first_steps if afresh else self.first_steps)(run.spec, facts)}
            if isinstance(record, RunResult):
                found["outputs"] = of_runs.outputs(record, folder.needed_arrays("weights"))
            return found

        def from_the_result() -> Finding:
            if not isinstance(record, RunResult):
                return "unknown"
            return self._validated(record, folder.needed_arrays("weights"))

        return Evidence(witness, from_the_result, partial(witness, afresh=True))

    def _validated(self, result: RunResult, weights: Arrays) -> Finding:
        agrees = of_runs.validation_agrees(result, weights, [result.data_path, self.data_path])
        if agrees is not False and result.format == 1 and not of_runs.trains_as_in_format_1(result, weights):
            return "steps"
        return finding(agrees, "outputs")

    def _of_unfinished(self, run: StoredRun) -> Evidence:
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
            if not metrics and self.screening_moved(spec):
                return "steps"
            result = RunResult.model_construct(
                format=plan.format, spec=spec, data_path=plan.data_path, facts=known, metrics=metrics
            )
            lacks_buffers = member_state(restored(result, weights)).keys() != weights.keys()
            return "steps" if lacks_buffers else self._validated(result, weights)

        return Evidence(witness, from_the_checkpoint)
