"""The layout of an output folder."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from qbet_cli.config.identity import Identity, Run, Screening
from qbet_cli.errors import QbetError
from qbet_cli.store.folder import Damage, Folder
from qbet_cli.store.records import Check, ProbeRecord, RunPlan, RunResult, SweepRecord
from qbet_cli.store.rows import ScreenRow, Status, StoredRun, by_rank
from qbet_cli.store.trials import Trials

SAVE_SECONDS = float(os.environ.get("QBET_SAVE_SECONDS", 20))  # the most work that a kill can lose

_REPEATED = "a later result of the same settings stands for it"


class Store:
    def __init__(self, root: Path | str, dry_run: bool = False) -> None:
        self.root, self.dry_run = Path(root).expanduser().absolute(), dry_run
        self.damage: Damage = {}
        self._sound_files: set[Path] = set()
        self._checks: dict[str, Check] = {}  # by id; in a dry run or a read-only folder they exist only here
        if self.root.exists() and not self.root.is_dir():
            raise QbetError(f"output_dir={root} is a file. Name a folder.")

    def folder(self, task: str, *parts: str) -> Folder:
        return Folder(self.root.joinpath(task, *parts), self.damage)

    def folders(self, task: str, kind: str) -> list[Folder]:
        return [Folder(path, self.damage) for path in sorted((self.root / task / kind).glob("*/"))]

    def trials(self, spec: Screening) -> Trials:
        return Trials(self.root / spec.task / "screen" / spec.id, self.damage, self._sound_files)

    def run(self, spec: Run) -> Folder:
        return self.folder(spec.task, "train", spec.id)

    def tasks(self) -> list[str]:
        return sorted({path.parent.name for kind in ("sweeps", "train") for path in self.root.glob(f"*/{kind}/")})

    def _own_folder(self, spec: Identity) -> Folder:
        return self.folder(spec.task, "train" if isinstance(spec, Run) else "screen", spec.id)

    def check(self, spec: Identity) -> Check | None:
        return self._checks.get(spec.id) or self._own_folder(spec).record("check", Check)

    def mark(self, spec: Identity, check: Check) -> None:
        self._checks[spec.id] = check
        if not self.dry_run:
            with suppress(OSError):  # A mark only saves work: the next command would find the same.
                self._own_folder(spec).save("check", check)

    def outdated(self, spec: Identity) -> str | None:
        """Why a result is marked as outdated, if it is."""
        check = self.check(spec)
        return check.outdated if check else None

    def screenings(self, task: str) -> list[ProbeRecord]:
        """Oldest first."""
        records = (folder.record("record", ProbeRecord) for folder in self.folders(task, "screen"))
        return sorted((record for record in records if record), key=lambda record: record.written)

    def sweeps(self, task: str | None = None) -> list[SweepRecord]:
        """Oldest first."""
        sweeps = []
        for each in [task] if task else self.tasks():
            sweeps += self.folder(each, "sweeps").records(SweepRecord)
        return sorted(sweeps, key=lambda sweep: sweep.written)

    def rows_of(self, sweep: SweepRecord) -> list[ScreenRow]:
        """The configurations of a sweep that have scores."""
        scored = [spec for spec in sweep.specs if spec.id in sweep.scores]
        return [ScreenRow(spec, sweep.scores[spec.id], sweep.race, self.outdated(spec)) for spec in scored]

    def screen_rows(self, task: str) -> list[ScreenRow]:
        """Each configuration as it was last asked for, best AUC first."""
        rows = [row for sweep in self.sweeps(task) for row in self.rows_of(sweep)]
        standing = {row.spec.job: row.spec.id for row in rows if not row.outdated}
        latest = {}
        for row in rows:
            stands = row.outdated or standing[row.spec.job] == row.spec.id
            latest[row.spec.id] = row if stands else replace(row, outdated=_REPEATED)
        return sorted(latest.values(), key=by_rank)

    def finished(self, run: Run) -> RunResult | None:
        """A run's result, if all of it can be read."""
        folder = self.run(run)
        result = folder.record("result", RunResult)
        return result if result and all(folder.arrays(name) is not None for name in ("weights", "arrays")) else None

    def stored_run(self, folder: Folder) -> StoredRun | None:
        result = folder.record("result", RunResult)
        record = result or folder.record("plan", RunPlan)
        if record is None or record.spec.id != folder.path.name:  # A copy of a run's folder is no second run.
            return None
        cause = None if result else folder.failure()
        status: Status = "done"
        if isinstance(record, RunPlan):
            status = "failed" if cause else "paused" if record.pilot else "partial"
        return StoredRun(record, status, cause, self.outdated(record.spec))

    def runs(self, task: str) -> list[StoredRun]:
        """Every run that was asked for. Of one job's runs, at most one is not outdated."""
        found = [run for run in map(self.stored_run, self.folders(task, "train")) if run]
        current = [run for run in found if not run.outdated]
        current.sort(key=lambda run: (run.status == "done", run.record.written))
        standing = {run.spec.job: run for run in current}
        return [run if run.outdated or standing[run.spec.job] is run else run.with_mark(_REPEATED) for run in found]
