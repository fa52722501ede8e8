"""qbet train"""

from qbet_cli.commands.terminal import Terminal, mean_and_sd, say, say_failures, show_table
from qbet_cli.config.labels import labels_of
from qbet_cli.store.columns import columns, varying
from qbet_cli.store.rows import StoredRun, by_configuration
from qbet_cli.study.request import Request
from qbet_cli.study.training import train
from qbet_cli.tasks import options_of_run


def _show(task: str, runs: list[StoredRun]) -> None:
    configurations = by_configuration(runs)
    specs = [seeds.spec for seeds in configurations]
    labels = labels_of(specs)
    settings = varying(specs, labels)
    metrics = list(dict.fromkeys(metric for spec in specs for metric in options_of_run(spec).metrics))
    rows = []
    for seeds in configurations:
        own = columns(seeds.spec)
        cells = [seeds.spec.model.id, labels[seeds.spec.id], *(own.get(name) for name in settings)]
        cells.append(f"{len(seeds.done)}/{len(seeds.runs)}")
        rows.append(cells + [mean_and_sd(metric, seeds.mean(metric), seeds.sd(metric)) for metric in metrics])
    say(f"\n{task}: mean ± sd over the seeds that finished")
    show_table(["config", "configuration", *settings, "seeds", *metrics], rows)
    for seeds in configurations:
        missed = dict.fromkeys(name for run in seeds.done for name in run.result.never_predicted)
        if missed and not seeds.spec.model.is_constant:
            say(f"{labels[seeds.spec.id]} never predicts, in at least one seed: {', '.join(list(missed)[:20])}")


def run(request: Request) -> int:
    failures: dict[str, str] = {}
    for finished in train(request, Terminal()):
        for task, csv in finished.csvs.items():
            _show(task, [run for run in finished.runs if run.spec.task == task])
            say(f"Results: {csv}")
        failures |= finished.failures
    return say_failures(failures)
