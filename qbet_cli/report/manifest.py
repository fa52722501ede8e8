"""The manifest: all that a colleague needs to rerun a study, and the numbers to compare with."""

from collections.abc import Sequence

from qbet_cli.config.specs import Screening
from qbet_cli.report.groups import TaskResults
from qbet_cli.store.results import Record, versions

_RUN_KEYS = ("spec", "data_path", "metrics", "device", "versions")
_SWEEP_KEYS = ("id", "task", "kind", "options", "trials", "race", "name", "specs", "scores", "device", "versions")


def manifest_of(tasks: Sequence[TaskResults]) -> Record:
    sweeps, runs, picks = [], [], []
    for results in tasks:
        shown = {row["id"] for row in results.screen_rows}
        sweeps += [
            {key: sweep[key] for key in _SWEEP_KEYS}
            for sweep in results.sweeps
            if any(Screening(**spec).id in shown for spec in sweep["specs"])
        ]
        runs += [{key: record[key] for key in _RUN_KEYS} for record in results.records.values() if "metrics" in record]
        chosen = results.store.folder(results.task, "picks").records()
        picks += [{"task": results.task} | each for each in chosen if results.records.keys() & set(each["runs"])]
    return {"versions": versions(), "sweeps": sweeps, "picks": picks, "runs": runs}
