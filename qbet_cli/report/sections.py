"""What the report says about one task, section by section."""

from dataclasses import dataclass, field
from importlib import import_module

from qbet_cli.report import figures, tables
from qbet_cli.report.groups import TaskResults, Trained
from qbet_cli.report.verdict import constant_warning, verdict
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


def _own(results: TaskResults, stored: Stored) -> list[Exhibit]:
    finished = any(run["status"] == "done" for run in stored.runs)
    return (
        import_module(f"qbet_cli.tasks.{results.kind.figures}").draw(stored)
        if results.kind.figures and finished
        else []
    )


def _training(results: TaskResults, group: Trained, name: str, rank_by: str, top_k: int) -> Section:
    kind = results.kind
    best = [sorted(row["done"], key=lambda run: -kind.merit(run[kind.select])) for row in group.configs]
    stored = Stored(results.store, results.task, [run for runs in best for run in runs], [])
    exhibits = [*figures.scatter(group, rank_by), *figures.heatmap(group), *tables.predictors(group, rank_by, top_k)]
    exhibits += [*tables.trained(group, top_k), *tables.axes(group.configs, kind.headline)]
    exhibits += [*figures.learning(group, stored), *_own(results, stored)]
    notes = [f"Scores are from the screening with {group.screened.settings}."] if group.screened else []
    return Section(name, f"{results.task}: training", group.settings, verdict(group, rank_by, top_k), notes, exhibits)


def sections_of(results: TaskResults, rank_by: str, top_k: int) -> list[Section]:
    task, sections = results.task, []
    if results.kind.judged:
        sections += [
            _training(results, group, f"{task}-train{i}", rank_by, top_k) for i, group in enumerate(results.trained, 1)
        ]
    elif results.runs:
        stored = Stored(results.store, task, results.runs, results.evaluations)
        done = sum(run["status"] == "done" for run in results.runs)
        line = (
            f"{done} of {len(results.runs)} runs finished. This study compares fixed models, so no ranking is judged."
        )
        sections.append(Section(f"{task}-study", f"{task}: training", verdict=[line], exhibits=_own(results, stored)))
    if results.evaluations:
        sections.append(Section(task, f"{task}: other backends", exhibits=[tables.evaluations(results.evaluations)]))
    if results.screened and (exhibits := list(tables.sensitivity(results.screened, top_k))):
        sections.append(Section(f"{task}-probes", f"{task}: other probes", exhibits=exhibits))
    for i, screened in enumerate(results.screened, 1):
        exhibits = [*tables.ranking(screened, top_k), *tables.axes(screened.rows, "auc")]
        exhibits += [figures.complexity(screened)] if i <= _PICTURED else []
        section = Section(
            f"{task}-screen{i}", f"{task}: screening", screened.settings, [], constant_warning(screened.rows), exhibits
        )
        if i == 1 and not results.runs:
            leader = screened.rows[0]
            section.verdict = [
                "Screened only, so the ranking is untested. "
                f"Run `qbet train task={task} top_k=10` for the verdict, the correlations and the curves.",
                f"Of {len(screened.rows)} configurations, "
                f"{leader['label']} leads with AUC {leader['auc']:.2f} ± {leader['auc_se']:.2f}.",
                *section.notes,
            ]
        sections.append(section)
    return sections
