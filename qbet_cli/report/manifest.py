"""The manifest: all that a colleague needs to rerun a study, and the numbers to compare with."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from qbet_cli.config.identity import Run
from qbet_cli.errors import QbetError
from qbet_cli.report.task_results import TaskResults
from qbet_cli.store.files import read_record
from qbet_cli.store.records import Entry, Halving, Metrics, Picks, Record, SweepRecord


class ManifestRun(Entry):
    spec: Run
    data_path: str | None = None
    metrics: Metrics
    device: str
    versions: dict[str, str]


class ManifestPicks(Picks):
    task: str


class ManifestHalving(Entry):
    record: Halving
    candidates: list[Run]
    data_path: str | None = None


class Manifest(Record):
    sweeps: list[SweepRecord]
    picks: list[ManifestPicks]
    runs: list[ManifestRun]
    halvings: list[ManifestHalving] = Field(default_factory=list)


def _halvings(results: TaskResults) -> list[ManifestHalving]:
    """Those that a shown run came from, each with the runs that entered its first round."""
    shown = [run for run in results.runs if not run.outdated]
    found = []
    for record in results.halvings:
        winners = [run for run in shown if record.led_to(run.spec)]
        if winners and record.rounds:
            current = {run.spec.id: run.spec for run in results.store.runs(results.task) if not run.outdated}
            by_config = {spec.model.id: key for key, spec in current.items() if spec.setting == winners[0].spec.setting}
            # A record of format 1 names only their designs.
            entrants = record.entrants or [by_config.get(config, "") for config in record.rounds[0].values]
            candidates = [current[key] for key in entrants if key in current]
            if len(candidates) == len(entrants):
                found.append(
                    ManifestHalving(record=record, candidates=candidates, data_path=winners[0].record.data_path)
                )
    return found


def manifest_of(tasks: Sequence[TaskResults]) -> Manifest:
    """Outdated results are left out: the present code would not give them."""
    sweeps, runs, picks, halvings = [], [], [], []
    for results in tasks:
        shown = {row.spec.id for row in results.screen_rows if not row.outdated}
        for sweep in results.sweeps:
            if shown & sweep.scores.keys() and not any(map(results.store.outdated, sweep.specs)):
                sweeps.append(sweep)
        done = [run.result for run in results.runs if run.status == "done" and not run.outdated]
        runs += [ManifestRun(**{name: getattr(result, name) for name in ManifestRun.model_fields}) for result in done]
        ids = {result.spec.id for result in done}
        picks += [ManifestPicks(task=results.task, **dict(each)) for each in results.picks if ids & set(each.runs)]
        halvings += _halvings(results)
    return Manifest(sweeps=sweeps, picks=picks, runs=runs, halvings=halvings)


def read_manifest(path: Path, tasks: Sequence[str] | None) -> Manifest:
    """Its part about `tasks`, if they are given."""
    if not path.is_file():
        raise QbetError(f"There is no file {path}. Name a report's manifest.json with manifest=.")
    try:
        whole = Manifest.model_validate(read_record(path))
    except ValidationError as error:
        raise QbetError(f"{path} is not a report's manifest. Name one with manifest=.") from error
    if not tasks:
        return whole
    part = Manifest(
        format=whole.format,
        sweeps=[each for each in whole.sweeps if each.task in tasks],
        picks=[each for each in whole.picks if each.task in tasks],
        runs=[each for each in whole.runs if each.spec.task in tasks],
        halvings=[each for each in whole.halvings if each.candidates[0].task in tasks],
    )
    if not (part.sweeps or part.runs):
        raise QbetError(f"{path} has no results of task={','.join(tasks)}.")
    return part
