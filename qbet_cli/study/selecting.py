"""`select`: from a task and its data to the model to use, and whether its quantum part helps."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qbet_cli.config.specs import USUAL_SHOTS, Backend
from qbet_cli.errors import QbetError
from qbet_cli.store.columns import Columns
from qbet_cli.store.records import EvaluationRecord
from qbet_cli.store.rows import by_configuration, ridge_in
from qbet_cli.study import screening
from qbet_cli.study.candidates import candidates, selecting_request
from qbet_cli.study.contest import Contest
from qbet_cli.study.context import Context
from qbet_cli.study.listener import Listener
from qbet_cli.study.request import Request
from qbet_cli.study.trainer import Trainer
from qbet_cli.tasks import measured_on

if TYPE_CHECKING:
    from qbet_cli.report.standings import Standings

_SHOT_EXAMPLES = 1000


@dataclass(frozen=True)
class Selection:
    answer: list[str]  # plain sentences, the model to use first
    model: str  # that model's id
    rows: list[Columns]  # of select.csv
    metrics: list[str]  # the one that choices were made on, and the held-out one
    csv: Path
    failures: dict[str, str]


def _at_shots(context: Context, standings: Standings) -> list[EvaluationRecord]:
    from qbet_cli.study.evaluating import evaluated

    hybrid = standings.best(hybrid=True)
    if hybrid is None or not hybrid.seeds.spec.model.has_circuit:
        return []
    tested = standings.predictions(hybrid.seeds)
    examples = min(_SHOT_EXAMPLES, len(tested[1])) if tested else _SHOT_EXAMPLES
    quiet = context.under(context.request.but(examples=context.settings.examples or examples))
    quiet.listener = Listener()
    finished = evaluated(quiet, hybrid.seeds.best_run(standings.options.goal).result, Backend(shots=USUAL_SHOTS))
    return [finished.record] if finished else []


def _written(context: Context, standings: Standings, failures: dict[str, str]) -> Selection:
    """This is the first place where a test metric is read."""
    from qbet_cli.report.answer import answer
    from qbet_cli.report.selection import selection_rows
    from qbet_cli.store.files import write_text
    from qbet_cli.store.tables import as_csv, frame

    standings.evaluations = _at_shots(context, standings)
    rows, csv = selection_rows(standings), context.store.root / context.settings.task.name / "select.csv"
    write_text(csv, as_csv(frame(rows)))
    options = standings.options
    sentences, metrics = answer(standings, context.settings.margin, tuned=True), [options.goal.metric, options.headline]
    return Selection(sentences, standings.recommended.spec.id, rows, metrics, csv, failures)


def select(request: Request, listener: Listener) -> Selection | None:
    """None in a dry run."""
    context = Context(selecting_request(request), listener)
    space = context.request.points("space", "screen_space")
    context.expect(len(space))
    (sweep,) = screening.sweeps_of(context, space)
    screening.check_memory(context, sweep)

    from qbet_cli.report.standings import Standings

    hybrids = {spec.model.id for spec in sweep.specs if spec.model.has_circuit or sweep.costs[spec.id].hybrid}
    field, trainer = candidates(context.request, space, hybrids), Trainer(context)
    contest = Contest(trainer, trainer.wanted(field.hybrids), trainer.wanted(field.baselines))
    if len({measured_on(each.run) for each in contest.hybrids + contest.baselines}) > 1:
        raise QbetError("qbet select compares models on one data set, measured in one way. Give one value of each.")
    listener.note(contest.described)
    trainer.say_time(contest.forecast(screening.stored_ridge(context, sweep)), screening.seconds_of(context, sweep))
    if context.settings.dry_run:
        return None

    scored = screening.execute(context, sweep)
    contest.run(sweep.id, ridge_in(scored.rows))
    standings = Standings(context.store, by_configuration(trainer.conclude().runs))
    failures = scored.failures | contest.failures()
    if not (standings.configurations and standings.designs):
        raise QbetError("\n".join(["No model finished training.", *(f"{a}: {b}" for a, b in failures.items())][:6]))
    return _written(context, standings, failures)
