"""A task's stored results, sorted into groups that share every setting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from qbet_cli.config.identity import Identity
from qbet_cli.report.groups import ScreeningGroup, TrainingGroup
from qbet_cli.store.columns import BACKEND, PROBE, described, grouped
from qbet_cli.store.records import EvaluationRecord, Halving, Picks, SweepRecord
from qbet_cli.store.results import Store
from qbet_cli.store.rows import ScreenRow, Seeds, StoredRun, best_first, by_configuration, by_rank
from qbet_cli.tasks import Kind, kind_of, options_of_run


@dataclass(eq=False)
class TaskResults:
    store: Store
    task: str
    sweeps: list[SweepRecord]  # complete ones
    screen_rows: list[ScreenRow]  # a configuration has one for each number of trials that it was scored at
    runs: list[StoredRun]

    @classmethod
    def read(cls, store: Store, task: str, only: SweepRecord | None = None) -> Self:
        """All that is stored; or one sweep, and the runs of its designs and picks."""
        sweeps = [only] if only else [sweep for sweep in store.sweeps(task) if sweep.complete]
        marks = {} if only else {row.spec.id: row for row in store.screen_rows(task) if row.outdated}
        rows = {}
        for row in (row for sweep in sweeps for row in store.rows_of(sweep)):
            rows[row.spec.id, row.scores.requested_trials, row.race] = marks.get(row.spec.id, row)
        results = cls(
            store, task, sweeps, list(rows.values()), [run for run in store.runs(task) if run.status != "paused"]
        )
        results.screen_rows = _with_ridge(results.screen_rows, results.picks)
        if only:
            designs = {spec.model.id for spec in only.specs}
            designs |= {pick.config for each in results.picks if each.sweep == only.id for pick in each.picks}
            results.runs = [run for run in results.runs if run.spec.model.but(ablate=None).id in designs]
        return results

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.runs[0].spec.kind if self.runs else self.sweeps[0].kind)

    @cached_property
    def configurations(self) -> list[Seeds]:
        return by_configuration(self.runs)

    @property
    def titles(self) -> dict[str, str]:
        """Of its metrics."""
        return {
            name: title for each in self.configurations for name, title in options_of_run(each.spec).metrics.items()
        }

    @cached_property
    def picks(self) -> list[Picks]:
        """Newest first."""
        return sorted(self.store.folder(self.task, "picks").records(Picks), key=lambda each: -each.written)

    @cached_property
    def tuned_runs(self) -> set[str]:
        """The ids of those that `select` trained."""
        return {key for each in self.picks if each.tuned for key in each.runs}

    @cached_property
    def halvings(self) -> list[Halving]:
        return sorted(self.store.folder(self.task, "halving").records(Halving), key=lambda each: -each.written)

    @cached_property
    def evaluations(self) -> list[EvaluationRecord]:
        ids = {run.spec.id for run in self.runs if not run.outdated}
        found = (folder.record("result", EvaluationRecord) for folder in self.store.folders(self.task, "evaluate"))
        return sorted((each for each in found if each and each.model in ids), key=lambda each: each.written)

    def _size(self, spec: Identity) -> tuple[Any, ...]:
        return tuple(getattr(spec.model, name) for name in spec.model.size)

    @cached_property
    def screening_groups(self) -> list[ScreeningGroup]:
        """Largest first. A group that was topped up is shown once, at its most trials."""

        def key(row: ScreenRow) -> tuple[Any, ...]:
            spec = row.spec
            return self._size(spec), spec.probe, spec.seed, spec.numerics, row.race, row.scores.requested_trials

        def order(rows: list[ScreenRow]) -> tuple[int, int, bool, bool]:
            return -len(rows), -rows[0].scores.trials, rows[0].race is not None, not _has_usual_probe(rows[0])

        current = [row for row in self.screen_rows if not row.outdated]
        kept: list[list[ScreenRow]] = []
        for rows in sorted(
            (sorted(each, key=by_rank) for each in grouped(current, lambda row: row.spec, key)), key=order
        ):
            if not any(_tops_up(other, rows) for other in kept):
                kept.append(rows)
        return [ScreeningGroup(self.store, rows, _screening_settings(rows)) for rows in kept]

    @cached_property
    def training_groups(self) -> list[TrainingGroup]:
        def key(seeds: Seeds) -> tuple[Any, ...]:
            return self._size(seeds.spec), seeds.spec.but(seed=0).setting

        stepped = [seeds for seeds in self.configurations if seeds.spec.model.takes_steps]
        tuned = [group for picks in self.picks if picks.tuned for group in _at_best_rates(stepped, picks)]
        only_tuned = self.tuned_runs - {key for picks in self.picks if not picks.tuned for key in picks.runs}
        groups = sorted(grouped(stepped, lambda seeds: seeds.spec, key), key=lambda group: -len(group))
        groups = [group for group in groups if any(seeds.spec.id not in only_tuned for seeds in group)]
        specs = [[seeds.spec for seeds in group] for group in groups]
        names = [
            name for first, *_ in specs for name in (*first.model.size, *first.model.training_only, *first.options)
        ]
        names += [*specs[0][0].recipe.fields(), "data_id", "numerics", *BACKEND] if specs else []
        differing = [name for name in names if len({described(each, [name]) for each in specs} - {""}) > 1]
        shown = dict.fromkeys(("epochs", "lr", "batch_size", "width", "depth", "samples", *differing))
        found = [self._training_group(group, described(own, shown)) for group, own in zip(groups, specs, strict=True)]
        for group in tuned:
            settings = described([seeds.spec for seeds in group], ("epochs", "batch_size", "data_id"))
            found.append(self._training_group(group, f"{settings}, each design at its best lr"))
        return [group for group in found if not _only_of_another_architecture(group, found)]

    def _training_group(self, configurations: list[Seeds], settings: str) -> TrainingGroup:
        """With the screening that covers most of its configurations, or else that it was picked from."""
        runs = [run.spec for seeds in configurations for run in seeds.runs]
        ids = {run.id for run in runs}
        configs = {seeds.spec.model.id for seeds in configurations}
        picks = [each for each in self.picks if ids & set(each.runs)]
        swept = {key for sweep in self.sweeps if picks and sweep.id == picks[0].sweep for key in sweep.scores}

        def fit(group: ScreeningGroup) -> tuple[int, bool, bool]:
            picked_from = group.rows[0].spec.id in swept
            return len(configs & group.by_config.keys()), picked_from and _has_usual_probe(group.rows[0]), picked_from

        screening = max((each for each in self.screening_groups if fit(each)[0]), key=fit, default=None)
        halving = next((each for each in self.halvings if any(each.led_to(run) for run in runs)), None)
        selected: set[str] = set()
        if halving and not (screening and screening.by_config.keys() <= configs):
            by_pilots = [each for each in picks if any(pick.role == "halving" for pick in each.picks)]
            selected = {pick.config for each in by_pilots for pick in each.picks}
            selected -= {pick.config for each in picks if each not in by_pilots for pick in each.picks}
        roles = [pick for each in picks for pick in each.picks]
        by_ridge = {pick.config for pick in roles} - {pick.config for pick in roles if pick.role != "ridge"}
        return TrainingGroup(self.kind, configurations, settings, screening, halving, selected, by_ridge)


def _with_ridge(rows: list[ScreenRow], picks: list[Picks]) -> list[ScreenRow]:
    """With the scores that the newest `train` computed, where a sweep has none."""
    newest = next((each for each in picks if each.ridge), None)
    found = []
    for row in rows:
        if newest and row.scores.ridge is None and row.spec.model.id in newest.ridge and not row.outdated:
            added = {"ridge": newest.ridge[row.spec.model.id], "ridge_data": newest.ridge_data}
            row = replace(row, scores=row.scores.model_copy(update=added))
        found.append(row)
    return found


def _at_best_rates(configurations: list[Seeds], picks: Picks) -> list[list[Seeds]]:
    """The designs of one `select` as a group, if any of them is here."""
    ids, best = set(picks.runs), dict[str, Seeds]()
    own = [seeds for seeds in configurations if any(run.spec.id in ids for run in seeds.runs)]
    for seeds in best_first(own, options_of_run(own[0].spec).goal) if own else ():
        best.setdefault(seeds.spec.model.id, seeds)
    hybrids = {seeds.spec.model.architecture for seeds in best.values() if seeds.hybrid}
    group = [seeds for seeds in best.values() if seeds.spec.model.architecture in hybrids]
    return [group] if group else []


def _only_of_another_architecture(group: TrainingGroup, groups: list[TrainingGroup]) -> bool:
    """Such a baseline has no score to judge. It stands in the answer, beside all other models."""
    unscreened = group.screening is None and not any(seeds.hybrid or seeds.failures for seeds in group.configurations)
    architecture = group.configurations[0].spec.model.architecture
    return unscreened and architecture != groups[0].configurations[0].spec.model.architecture


def _tops_up(larger: list[ScreenRow], rows: list[ScreenRow]) -> bool:
    covers = {row.spec.id for row in rows} <= {row.spec.id for row in larger}
    return covers and larger[0].race == rows[0].race and larger[0].scores.trials > rows[0].scores.trials


def _screening_settings(rows: list[ScreenRow]) -> str:
    first = rows[0]
    settings = described([row.spec for row in rows], (*first.spec.model.size, *PROBE, "seed", *BACKEND))
    return f"trials={first.scores.requested_trials} {settings}" + (f" race={first.race}" if first.race else "")


def _has_usual_probe(row: ScreenRow) -> bool:
    return row.spec.model.is_usual(row.spec.probe)
