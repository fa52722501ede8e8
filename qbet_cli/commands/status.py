"""qbet status"""

from collections import Counter

from qbet_cli.commands.request import Request
from qbet_cli.commands.terminal import counted, say, say_damage, show_table
from qbet_cli.config.specs import Screening
from qbet_cli.errors import QbetError
from qbet_cli.store.results import Record, Store


def _sweep_row(store: Store, sweep: Record, problems: dict[str, str]) -> list[object]:
    states, stored = Counter[str](), 0
    for spec in (Screening(**each) for each in sweep["specs"]):
        folder = store.trials(spec)
        needed = sweep["scores"].get(spec.id, sweep)["trials"]  # fewer, if it was dropped from a race
        lacking = sum(map(len, folder.missing(needed)))
        folder.record("record")
        if lacking and (cause := folder.failure()):
            problems[spec.id] = f"failed: {spec.id} ({spec.label}): {cause}"
        states["done" if not lacking else "failed" if spec.id in problems else "partial"] += 1
        stored += needed - lacking
    state = "complete" if sweep["complete"] and not states["partial"] else "partial"
    return [
        sweep["name"] or sweep["id"],
        state,
        f"{sweep['trials']:,}",
        *(states[k] for k in ("done", "partial", "failed")),
        f"{stored:,}",
    ]


def _show(store: Store, task: str) -> None:
    say(f"\n{task}")
    problems: dict[str, str] = {}
    if rows := [_sweep_row(store, sweep, problems) for sweep in store.sweeps(task)]:
        show_table(["sweep", "state", "trials", "done", "partial", "failed", "trials stored"], rows)
    states = Counter[str]()
    for spec, state, record in store.runs(task):
        state = "partial" if state == "done" and not store.finished(spec) else state
        states[state] += 1
        if state == "failed":
            problems[spec.id] = f"failed: {spec.id} ({spec.label}, seed {spec.seed}): {record['cause']}"
        elif state == "partial" and (checkpoint := store.run(spec).arrays("checkpoint")):
            problems[spec.id] = f"partial: {spec.id} ({spec.label}, seed {spec.seed}): at step {checkpoint['step']}"
    if states:
        paused = f", {states['paused']:,} paused by halving" * bool(states["paused"])
        say(
            f"{counted(states.total(), 'run')}: "
            + ", ".join(f"{states[k]:,} {k}" for k in ("done", "partial", "failed"))
            + paused
        )
    for text in problems.values():
        say(f"  {text}")
    if evaluations := [folder.record("result") is not None for folder in store.folders(task, "evaluate")]:
        say(f"{counted(len(evaluations), 'evaluation')}: {sum(evaluations)} done, {evaluations.count(False)} partial")


def run(request: Request) -> int:
    if stray := [key for key in request.axes if key not in ("task", "output_dir", "dry_run")]:
        raise QbetError(f"qbet status takes task= and output_dir=, not {stray[0]}.")
    store = Store(request.but(drop=("task",)).settings().output_dir)
    tasks = [task for task in store.tasks() if task in request.axes.get("task", [task])]
    say(f"Results in {store.root}" if tasks else f"There are no results in {store.root}. Start with `qbet screen -m`.")
    for task in tasks:
        _show(store, task)
    say_damage(store, "The command that made it will recompute it.")
    return 0
