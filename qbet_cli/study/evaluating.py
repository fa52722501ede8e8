"""`evaluate`: a trained model on other backends."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.store.records import EvaluationRecord, RunResult
from qbet_cli.study.choosing import HYBRID, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.listener import counted
from qbet_cli.study.shells import backends_of

_EXAMPLES, _SLOW_EXAMPLES = 200, 8


@dataclass(frozen=True)
class FinishedEvaluation:
    record: EvaluationRecord
    folder: Path


def evaluated(context: Context, result: RunResult, backend: Backend) -> FinishedEvaluation | None:
    """None in a dry run, unless it is stored."""
    from qbet_cli.quantum.backends import check_installed
    from qbet_cli.training.evaluation import Evaluation

    settings, listener = context.settings, context.listener
    check_installed(backend.name)
    examples = settings.examples or (_EXAMPLES if backend.name in ("native", "pennylane") else _SLOW_EXAMPLES)
    evaluation = Evaluation(context.store, result, backend, examples, settings.repeat, settings.data)

    @cache
    def approve() -> None:
        if not (settings.confirm or listener.agrees("This uses paid hardware time. Go on?")):
            raise QbetError("No new job was sent: backend=ibm uses paid hardware time. Agree with confirm=true.")

    stored = evaluation.stored()
    if stored:
        listener.note(f"Stored, on {backend.label}. repeat={settings.repeat + 1} measures afresh.")
        return FinishedEvaluation(stored, evaluation.folder.path)
    circuits, sent = evaluation.exact[1], len(evaluation.jobs())
    shots = f" x {backend.shots:,} shots = {circuits * backend.shots:,} shots in all" if backend.shots else ", exactly"
    already = f" {counted(sent, 'job')} already sent." if sent else ""
    listener.note(f"New, on {backend.label}: {counted(circuits, 'circuit')}{shots}.{already}")
    if settings.dry_run:
        return None
    if backend.name == "ibm" and not sent:
        approve()
    return FinishedEvaluation(evaluation.run(approve), evaluation.folder.path)


def evaluate(context: Context) -> list[FinishedEvaluation]:
    backends = backends_of(context.request)
    run = chosen_run(context, HYBRID, own=("backend", "shots"))
    context.listener.note(f"Model {described_run(run)}")
    found = [evaluated(context, run.result, backend) for backend in backends]
    return [each for each in found if each]
