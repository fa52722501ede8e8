"""What the report says about one task, section by section."""

from dataclasses import dataclass, field
from importlib import import_module

from qbet_cli.config.labels import labels_of
from qbet_cli.report import figures, quantum_part, side_by_side, tables
from qbet_cli.report.answer import answer
from qbet_cli.report.groups import ScreeningGroup, TrainingGroup
from qbet_cli.report.standings import Standings, standings_of
from qbet_cli.report.task_results import TaskResults
from qbet_cli.report.verdict import constant_warning, means, scores, verdict
from qbet_cli.store.columns import described
from qbet_cli.store.rows import ScreenRow, Seeds, StoredRun
from qbet_cli.tasks.exhibits import Exhibit, Stored

_PICTURED = 3  # screenings of a task that get a figure as well as tables


@dataclass
class Section:
    name: str  # starts its files' names
    title: str
    settings: str = ""
    verdict: list[str] = field(default_factory=list)  # shown at the top of the page
    notes: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)


def _own_exhibits(results: TaskResults, configurations: list[Seeds]) -> list[Exhibit]:
    if not (results.kind.figures and any(seeds.done for seeds in configurations)):
        return []
    labels = labels_of(run.spec for seeds in configurations for run in seeds.runs)
    stored = Stored(results.store, configurations, labels, results.evaluations)
    return import_module(f"qbet_cli.tasks.{results.kind.figures}").draw(stored)


def _answer(results: TaskResults, standings: Standings, name: str, margin: float) -> Section:
    best = standings.designs[0].seeds
    path = best.runs[0].record.data_path
    settings = described([best.spec], ("data_id", *standings.options.measuring))
    settings = f"data={path} {settings}" if path else settings
    exhibits = [*side_by_side.figure(standings), *quantum_part.exhibits(standings, margin)]
    exhibits.append(side_by_side.table(standings))
    if results.kind.predicts:
        exhibits += _own_exhibits(results, [design.seeds for design in standings.designs])
    hybrid = standings.best(hybrid=True)
    sentences = answer(standings, margin, tuned=hybrid is not None and hybrid.seeds.spec.id in results.tuned_runs)
    return Section(name, f"{results.task}: which model", settings, sentences, exhibits=exhibits)


def _training(results: TaskResults, group: TrainingGroup, name: str, rank_by: str, top_k: int) -> Section:
    headline, models = group.options.headline, [design.seeds.spec.model for design in group.designs]
    exhibits = [each for score in dict.fromkeys((rank_by, "ridge")) for each in figures.scatter(group, score)]
    exhibits += [*figures.heatmap(group), *tables.predictors(group, rank_by, top_k)]
    exhibits += [*tables.trained(group, top_k), *tables.axes(models, means(group.designs, headline), headline)]
    exhibits += figures.learning(group, results.store)
    if not results.kind.predicts:
        exhibits += _own_exhibits(results, [design.seeds for design in group.designs])
    notes = [f"Scores are from the screening with {group.screening.settings}."] if group.screening else []
    return Section(name, f"{results.task}: training", group.settings, verdict(group, rank_by, top_k), notes, exhibits)


def _fixed_study(results: TaskResults) -> Section:
    runs = [run for seeds in results.configurations for run in seeds.runs]
    done = sum(run.status == "done" for run in runs)
    line = f"{done} of {len(runs)} runs finished. This study compares fixed models, so no ranking is judged."
    exhibits = _own_exhibits(results, results.configurations)
    return Section(f"{results.task}-study", f"{results.task}: training", verdict=[line], exhibits=exhibits)


def _screening(results: TaskResults, group: ScreeningGroup, place: int, top_k: int) -> Section:
    task, models = results.task, [row.spec.model for row in group.rows]
    exhibits = [*tables.ranking(group, top_k), *tables.axes(models, scores(group.rows, "auc"), "auc")]
    if place <= _PICTURED:
        exhibits.append(figures.complexity(group))
    section = Section(
        f"{task}-screen{place}", f"{task}: screening", group.settings, [], constant_warning(group), exhibits
    )
    if place == 1 and not results.configurations:
        leader = group.rows[0]
        section.verdict = [
            "Screened only, so the ranking is untested. "
            f"Run `qbet train task={task} top_k=10` for the verdict, the correlations and the curves.",
            f"Of {len(group.rows)} configurations, {group.labels[leader.spec.id]} leads "
            f"with AUC {leader.scores.auc:.2f} ± {leader.scores.auc_se:.2f}.",
            *section.notes,
        ]
    return section


def _outdated(results: TaskResults) -> list[Section]:
    stored: list[ScreenRow | StoredRun] = [*results.screen_rows, *results.runs]
    marked = {each.spec.id: each for each in stored if each.outdated}
    if not marked:
        return []
    rows = [{"id": key, "label": each.spec.label, "why": each.outdated} for key, each in marked.items()]
    line = f"{len(marked):,} stored results are outdated, and are left out of every mean and verdict."
    table = Exhibit("list", "The outdated screenings and runs.", rows)
    return [Section(f"{results.task}-outdated", f"{results.task}: outdated results", verdict=[line], exhibits=[table])]


def sections_of(results: TaskResults, rank_by: str, top_k: int, margin: float) -> list[Section]:
    task, sections = results.task, []
    # A fixed study has many data sets, and a section of its own. It gets an answer only from `select`.
    compared = [each for each in results.configurations if results.kind.judged or each.spec.id in results.tuned_runs]
    for place, standings in enumerate(standings_of(results.store, compared, results.evaluations), 1):
        sections.append(_answer(results, standings, f"{task}-answer{place}", margin))
    if results.kind.judged:
        for place, group in enumerate(results.training_groups, 1):
            sections.append(_training(results, group, f"{task}-train{place}", rank_by, top_k))
    elif results.configurations:
        sections.append(_fixed_study(results))
    if results.evaluations:
        sections.append(Section(task, f"{task}: other backends", exhibits=[tables.evaluations(results.evaluations)]))
    groups = results.screening_groups
    other_probes = list(tables.sensitivity(groups, top_k)) if groups else []
    if other_probes:
        sections.append(Section(f"{task}-probes", f"{task}: other probes", exhibits=other_probes))
    sections += [_screening(results, group, place, top_k) for place, group in enumerate(groups, 1)]
    return sections + _outdated(results)
