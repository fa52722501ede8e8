"""`evaluate`: a trained model on other backends."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.store.records import EvaluationRecord, RunResult
from qbet_cli.study.choosing import HYBRID, chosen_run, described_run
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import in_words
from qbet_cli.study.listener import counted
from qbet_cli.study.shells import backends_of

if TYPE_CHECKING:
    from qbet_cli.quantum.backends.ibm_plan import Offer
    from qbet_cli.training.evaluation import Evaluation

_EXAMPLES, _SLOW_EXAMPLES = 200, 8


@dataclass(frozen=True)
class FinishedEvaluation:
    record: EvaluationRecord
    folder: Path


def _approve(context: Context, offer: Offer) -> None:
    price = "free" if offer.is_free else "paid"
    context.listener.note(
        f"To send: {counted(offer.jobs, 'job')} to {offer.device}, on the {price} instance {offer.instance} "
        f"({offer.plan} plan). About {offer.seconds:,.0f} s of QPU time, and at most {offer.max_seconds:,} s."
    )
    question = f"Use about {offer.seconds:,.0f} s of {offer.device} on the {price} instance {offer.instance}?"
    if not (context.settings.confirm or context.listener.agrees(question)):
        raise QbetError("No new job was sent. Agree with confirm=true.")


def _work(evaluation: Evaluation) -> str:
    backend, circuits = evaluation.backend, evaluation.exact.circuits
    shots = f" x {backend.shots:,} shots = {circuits * backend.shots:,} shots in all" if backend.shots else ", exactly"
    sentences = [f"New, on {backend.label}: {counted(circuits, 'circuit')}{shots}."]
    if backend.name == "ibm":
        estimates = evaluation.estimates()
        sentences.append(f"That is {counted(len(estimates), 'job')}, and about {sum(estimates):,.0f} s of QPU time.")
    begun = [job for job in evaluation.log.jobs() if not job.failed]
    if begun:
        sentences.append(f"{counted(len(begun), 'job')} begun earlier.")
    return " ".join(sentences)


def evaluated(context: Context, result: RunResult, backend: Backend) -> FinishedEvaluation | None:
    """None in a dry run, unless it is stored."""
    from qbet_cli.quantum.backends import check_installed
    from qbet_cli.training.evaluation import Evaluation

    settings, listener = context.settings, context.listener
    check_installed(backend.name)
    examples = settings.examples or (_EXAMPLES if backend.name in ("native", "pennylane") else _SLOW_EXAMPLES)
    evaluation = Evaluation(context.store, result, backend, examples, settings.repeat, settings.data)
    stored = evaluation.stored()
    if stored:
        listener.note(f"Stored, on {backend.label}. repeat={settings.repeat + 1} measures afresh.")
        return FinishedEvaluation(stored, evaluation.folder.path)
    listener.note(_work(evaluation))
    if settings.dry_run:
        if backend.name != "ibm":  # Its QPU time is stated above, and its queue is not known.
            listener.note(in_words(evaluation.simulated_seconds()))
        return None
    record = evaluation.run(partial(_approve, context), listener.note)
    return FinishedEvaluation(record, evaluation.folder.path)


def evaluate(context: Context) -> list[FinishedEvaluation]:
    backends = backends_of(context.request)
    run = chosen_run(context, HYBRID, own=("backend", "shots"))
    context.listener.note(f"Model {described_run(run)}")
    found = [evaluated(context, run.result, backend) for backend in backends]
    return [each for each in found if each]
