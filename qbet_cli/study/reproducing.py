"""`reproduce`: compute a manifest's study again, and compare.

It works in a folder of its own, so nothing stored can stand in for the work, and nothing stored is overwritten.
"""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from qbet_cli.config.edition import versions
from qbet_cli.config.identity import Run
from qbet_cli.config.specs import NUMERICS, digest
from qbet_cli.report.manifest import Manifest, ManifestHalving, ManifestRun, read_manifest
from qbet_cli.screening.circuit_scores import SPLIT_FROM_QUBITS
from qbet_cli.screening.sweep import Sweep
from qbet_cli.store.records import Picks, SweepRecord
from qbet_cli.store.results import Store
from qbet_cli.store.tables import refresh_csv
from qbet_cli.study import screening
from qbet_cli.study.context import Context
from qbet_cli.study.estimates import Work
from qbet_cli.study.listener import Listener
from qbet_cli.study.piloting import Piloting
from qbet_cli.study.request import Request
from qbet_cli.study.trainer import Trainer, Wanted
from qbet_cli.tasks import kind_of, options_of_run
from qbet_cli.tasks.loading import data_of
from qbet_cli.training.halving import Plan, Stage
from qbet_cli.training.planning import check_trainable


class Difference(NamedTuple):
    id: str
    result: str
    number: str
    manifest: Any
    now: Any


@dataclass(frozen=True)
class Reproduction:
    screenings: int
    runs: int
    halvings: int
    differences: list[Difference]
    changes: list[str]  # of versions and devices
    failures: dict[str, str]


def _differences(id: str, label: str, then: Mapping[str, Any], now: Mapping[str, Any]) -> list[Difference]:
    return [Difference(id, label, name, value, now.get(name)) for name, value in then.items() if now.get(name) != value]


def _sweep(context: Context, record: SweepRecord) -> Sweep:
    specs = context.currency.current_screenings(record.task, [spec.but(numerics=NUMERICS) for spec in record.specs])
    options = kind_of(record.kind).options(**record.options)
    ridge = any(scores.ridge is not None for scores in record.scores.values())
    path = _data_path(context, record.data_path) if record.data_path or (ridge and options.downloads) else None
    scored = any(scores.expressibility is not None for scores in record.scores.values())
    return Sweep(
        context.store, record.kind, specs, options, path, record.trials, record.race, record.name, scored, ridge
    )


def _data_path(context: Context, recorded: str | None) -> str | None:
    return context.settings.data or (recorded if recorded and Path(recorded).exists() else None)


def _wanted(trainer: Trainer, runs: list[tuple[Run, str | None]]) -> list[Wanted]:
    """`data=` serves the runs that can read a file. Otherwise their own path does, if it exists here."""
    wanted = []
    for stored, recorded in runs:
        run = stored.but(numerics=NUMERICS)
        path = _data_path(trainer.context, recorded) if recorded or options_of_run(run).downloads else None
        check_trainable(run)
        data = data_of(run, path)
        trainer.meet(run, data)
        wanted.append(Wanted(run, path, data.facts))
    current = {each.run.job: each for each in trainer.current(wanted)}
    return [current[each.run.job] for each in wanted]


def _score_differences(then: SweepRecord, now: SweepRecord, manifest: Manifest) -> Iterator[Difference]:
    for old, new in zip(then.specs, now.specs, strict=True):
        if old.id in then.scores:
            numbers = then.scores[old.id].model_dump(exclude_none=True)
            if manifest.format == 1:  # These were defined otherwise.
                del numbers["ties_leader"]
                if (getattr(old.model, "qubits", None) or 0) >= SPLIT_FROM_QUBITS:
                    numbers.pop("expressibility", None)
            found = now.scores[new.id].model_dump() if new.id in now.scores else {}
            yield from _differences(new.id, new.label, numbers, found)


def _halving_differences(trainer: Trainer, then: ManifestHalving) -> Iterator[Difference]:
    record, entrants = then.record, _wanted(trainer, [(run, then.data_path) for run in then.candidates])
    stages = [Stage(each.entrants or len(each.values), each.share) for each in record.rounds]
    now = Piloting(trainer, entrants, Plan(len(record.spent), stages, record.keep)).run()
    for old, new in zip(record.rounds, now.rounds, strict=True):
        yield from _differences(now.id, f"halving, at {old.share:.1%}", old.values, new.values)


def _lacking(scratch: Store, store: Store, task: str) -> list[Path]:
    """What the output folder has no result of. A job's id can differ between the two, so jobs are compared."""
    stored = {record.spec.job: record.spec.id for record in store.screenings(task)}
    stored |= {run.spec.job: run.spec.id for run in store.runs(task)}
    paths = [scratch.trials(record.spec).path for record in scratch.screenings(task) if record.spec.job not in stored]
    for sweep in scratch.sweeps(task):
        if all(stored.get(spec.job, spec.id) == spec.id for spec in sweep.specs):
            paths.append(scratch.folder(task, "sweeps").path / f"{sweep.id}.json")
    runs = [scratch.run(run.spec).path for run in scratch.runs(task) if run.spec.job not in stored]
    if runs:
        runs += [path for kind in ("data", "picks", "halving") for path in scratch.folder(task, kind).path.glob("*")]
    return paths + runs


def _adopt(scratch: Store, store: Store) -> None:
    """Move the results that the output folder lacks into it."""
    for task in scratch.tasks():
        moves = {path: store.root / path.relative_to(scratch.root) for path in _lacking(scratch, store, task)}
        moves = {path: target for path, target in moves.items() if not target.exists()}
        for path, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        if moves:
            refresh_csv(store, task)
    shutil.rmtree(scratch.root)


def _changes(manifest: Manifest, device: str) -> list[str]:
    changes = set()
    results: list[SweepRecord | ManifestRun] = [*manifest.sweeps, *manifest.runs]
    for each in results:
        for name, version in each.versions.items():
            if versions().get(name) != version:
                changes.add(f"{name} {version} then, {versions().get(name)} now")
        if each.device != device:
            changes.add(f"device {each.device} then, {device} now")
    return sorted(changes)


def reproduce(request: Request, listener: Listener) -> Reproduction | None:
    """None in a dry run."""
    manifest = read_manifest(Path(request.given("manifest") or "manifest.json"), request.axes.get("task"))
    request = request.without(["manifest", "task", *request.standing - {"output_dir", "data"}]).but(force=False)
    store = Store(request.settings().output_dir)
    scratch = store.root / f".reproducing-{digest(manifest.model_dump(mode='json'))}"  # A stopped one resumes here.
    context = Context(request.but(output_dir=str(scratch)), listener)
    trainer = Trainer(context)
    sweeps = [_sweep(context, record) for record in manifest.sweeps]
    runs = sorted(manifest.runs, key=lambda each: each.spec.data)
    wanted = _wanted(trainer, [(each.spec, each.data_path) for each in runs])
    for sweep in sweeps:
        screening.announce(context, sweep)
    left = trainer.announce(wanted)
    if context.settings.dry_run:
        screens = sum(screening.seconds_of(context, sweep) for sweep in sweeps)
        trainer.say_time([Work(each) for each in left], screens)
        return None

    differences, failures = list[Difference](), dict[str, str]()
    for sweep, record in zip(sweeps, manifest.sweeps, strict=True):
        finished = screening.execute(context, sweep)
        differences += _score_differences(record, finished.record, manifest)
        failures |= finished.failures
    for halving in manifest.halvings:
        differences += _halving_differences(trainer, halving)
    trainer.execute(left)
    for each, then in zip(wanted, runs, strict=True):
        result, run = context.store.finished(each.run), each.run
        differences += _differences(
            run.id, f"{run.label}, seed {run.seed}", then.metrics, result.metrics if result else {}
        )
    for picks in manifest.picks:
        record_of_picks = Picks(**picks.model_dump(exclude={"task", "format", "written", "versions"}))
        context.store.folder(picks.task, "picks").save(digest(record_of_picks.model_dump()), record_of_picks)
    _adopt(context.store, store)
    screenings = sum(len(sweep.specs) for sweep in sweeps)
    changes = _changes(manifest, trainer.launch.device)
    return Reproduction(
        screenings, len(wanted), len(manifest.halvings), differences, changes, failures | trainer.failures
    )
