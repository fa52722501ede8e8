"""About how long a command will take. A little of its work is timed on this machine, and scaled up."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from qbet_cli.study.context import Context

if TYPE_CHECKING:
    from qbet_cli.study.trainer import Trainer, Wanted


_SAMPLES = 6


class Work(NamedTuple):
    wanted: Wanted
    share: float = 1.0  # of its schedule


def in_words(seconds: float, context: Context | None = None) -> str:
    remote = seconds and context and context.launch.remote
    where = " if the cluster's cores are like these, and without its queue" if remote else ""
    if seconds < 5:
        return f"It will take a few seconds{where}."
    if seconds < 90:
        return f"It will take about {5 * round(seconds / 5)} seconds{where}."
    if seconds < 120 * 60:
        return f"It will take about {round(seconds / 60)} minutes{where}."
    return f"It will take about {round(seconds / 3600):,} hours{where}."


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def total_from_a_sample[T](items: Sequence[T], amounts: Sequence[float], seconds_each: Callable[[T], float]) -> float:
    """Σ amount × seconds_each(item), from the items at evenly spaced points of the summed amounts."""
    total, passed, points = sum(amounts), 0.0, 0
    weighted = weights = 0.0
    for item, amount in zip(items, amounts, strict=True):
        passed += amount
        hits = round(_SAMPLES * passed / total) - points if total else 0
        points += hits
        with suppress(Exception):  # The work itself will fail too, and record why.
            weighted += hits * seconds_each(item) if hits else 0
            weights += hits
    return total * weighted / weights if weights else 0.0


def training_seconds(trainer: Trainer, work: Sequence[Work]) -> float:
    if not work:
        return 0.0

    from qbet_cli.models.machine import pytorch_threads, using_threads
    from qbet_cli.tasks.loading import data_of, steps_of
    from qbet_cli.training.jobs import TrainJob
    from qbet_cli.training.timing import seconds_of

    def steps(job: TrainJob) -> int:
        return steps_of(job.runs[0], data_of(job.runs[0], job.data_path))

    def seconds_a_step(job: TrainJob) -> float:
        data = data_of(job.runs[0], job.data_path)
        with pytorch_threads(job.plain_threads):
            return seconds_of(job.runs, data, trainer.launch.local_device, job.part) / steps(job)

    stepped, amounts, fitted = list[TrainJob](), list[float](), dict[str, list[TrainJob]]()
    for share in dict.fromkeys(each.share for each in work):
        for job in trainer.jobs_for([each.wanted for each in work if each.share == share]):
            if job.runs[0].model.takes_steps:
                stepped.append(job)
                amounts.append(share * steps(job))
            else:
                fitted.setdefault(job.runs[0].series, []).append(job)
    jobs = len(stepped) + sum(map(len, fitted.values()))
    launch = trainer.launch
    with using_threads(1 if jobs > 1 and launch.side_by_side > 1 else trainer.settings.threads):
        total = total_from_a_sample(stepped, amounts, seconds_a_step)
        fits = [total_from_a_sample(own[:1], [len(own)], seconds_a_step) for own in fitted.values()]
    longest = max((seconds / len(own) for seconds, own in zip(fits, fitted.values(), strict=True)), default=0.0)
    return max(longest, (total + sum(fits)) / max(1, min(jobs, launch.side_by_side)))
