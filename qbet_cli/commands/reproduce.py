"""qbet reproduce"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from qbet_cli.commands import screen
from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say, say_failures, show_table
from qbet_cli.commands.trainer import Trainer, Wanted
from qbet_cli.config.settings import Settings
from qbet_cli.config.specs import NUMERICS, Run, Screening, digest
from qbet_cli.errors import QbetError
from qbet_cli.screening.sweep import Sweep
from qbet_cli.store.files import read_record
from qbet_cli.store.results import Record, Store, versions
from qbet_cli.training.jobs import check_trainable, data_of

_SHOWN = 40


def _differences(then: Record, now: Record) -> Iterator[tuple[str, Any, Any]]:
    return ((name, value, now.get(name)) for name, value in then.items() if now.get(name) != value)


def _sweep(store: Store, record: Record) -> Sweep:
    specs = [Screening(**spec).but(numerics=NUMERICS) for spec in record["specs"]]
    scored = any("expressibility" in scores for scores in record["scores"].values())
    return Sweep(
        store, record["kind"], specs, record["options"], record["trials"], record["race"], record["name"], scored
    )


def _wanted(record: Record, settings: Settings) -> Wanted:
    """`data=` serves the runs that read a file. Otherwise their own path does, if it exists here."""
    run, path = Run(**record["spec"]).but(numerics=NUMERICS), record["data_path"]
    if run.kind != "xor" and run.options.get("source") != "digits":
        path = settings.data or (path if path and Path(path).exists() else None)
    check_trainable(run)
    data_of(run, path)
    return Wanted(run, path)


def run(request: Request) -> int:
    path, tasks = Path(request.given("manifest") or "manifest.json"), request.axes.get("task")
    request = request.but(drop=("manifest", "task"))
    settings = request.settings()
    store = Store(settings.output_dir)
    if not path.is_file():
        raise QbetError(f"There is no file {path}. Name a report's manifest.json with manifest=.")
    manifest = read_record(path)
    try:
        swept = [each for each in manifest["sweeps"] if not tasks or each["task"] in tasks]
        trained = [each for each in manifest["runs"] if not tasks or each["spec"]["task"] in tasks]
        trained.sort(key=lambda each: each["spec"]["data"])
        sweeps, wanted = ([_sweep(store, each) for each in swept], [_wanted(each, settings) for each in trained])
    except (KeyError, ValidationError) as error:
        raise QbetError(f"{path} is not a report's manifest. Name one with manifest=.") from error
    if not (sweeps or wanted):
        raise QbetError(f"{path} has no results of task={','.join(tasks or [])}.")
    trainer = Trainer(request, settings, store)
    launch = trainer.launch
    for sweep in sweeps:
        screen.announce(sweep, settings.force)
    left = trainer.announce(wanted)
    if settings.dry_run:
        return 0

    rows, failures = [], dict[str, str]()
    for sweep, then in zip(sweeps, swept, strict=True):
        scores = screen.execute(sweep, launch, settings.force)["scores"]
        failures |= screen.failures_of(sweep)
        for spec, old in zip(sweep.specs, then["specs"], strict=True):
            found = _differences(then["scores"].get(Screening(**old).id, {}), scores.get(spec.id, {}))
            rows += [(spec.id, spec.label, *each) for each in found]
    trainer.execute(left)
    for (again, _), then in zip(wanted, trained, strict=True):
        metrics = (store.run(again).record("result") or {}).get("metrics", {})
        rows += [
            (again.id, f"{again.label}, seed {again.seed}", *each) for each in _differences(then["metrics"], metrics)
        ]
    for picks in manifest["picks"]:
        if picks["task"] in {each.run.task for each in wanted}:
            record = {key: picks[key] for key in ("sweep", "rank_by", "runs", "picks")}
            store.folder(picks["task"], "picks").save(digest(record), record)
    trainer.conclude([each.run for each in wanted])

    changes = {
        f"{name} {old} then, {new} now"
        for each in (*swept, *trained)
        for name, old, new in _differences(each["versions"], versions())
    }
    changes |= {
        f"device {each['device']} then, {launch.device} now"
        for each in (*swept, *trained)
        if each["device"] != launch.device
    }
    say("\n".join(["", *sorted(changes)]))
    if rows:
        show_table(["id", "result", "number", "manifest", "now"], rows[:_SHOWN])
    what = (
        f"{counted(sum(len(sweep.specs) for sweep in sweeps), 'screened configuration')} and "
        f"{counted(len(wanted), 'run')}"
    )
    say(f"{counted(len(rows), 'difference')} in {what}." if rows else f"No differences: {what} match exactly.")
    return say_failures(failures | trainer.failures) or int(bool(rows))
