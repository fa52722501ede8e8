"""The rows of select.csv."""

from qbet_cli.report.groups import Design
from qbet_cli.report.standings import Standings
from qbet_cli.store.columns import Columns, columns


def _row(standings: Standings, design: Design, role: str) -> Columns:
    seeds = design.seeds
    run = seeds.best_run(standings.options.goal)
    row: Columns = {"role": role, "recommended": design is standings.designs[0], "label": design.label}
    row |= {"id": run.spec.id, "config": design.config, "hybrid": seeds.hybrid, "seeds": len(seeds.done)}
    for name in run.result.metrics:
        row |= {name: seeds.mean(name), f"{name}_sd": seeds.sd(name)}
    row |= {"parameters": run.result.parameters, "seconds": seeds.mean("seconds"), "tuned": run.result.tuned}
    if run.result.hardware:
        row |= run.result.hardware.model_dump(exclude={"qubits"})
    return row | {name: value for name, value in columns(run.spec).items() if name not in (*row, "seed")}


def selection_rows(standings: Standings) -> list[Columns]:
    """Best on validation first, with the ablations after their hybrid. `id` is that of a model's best seed."""
    best, rows = standings.best(hybrid=True), []
    for design in standings.designs:
        if design is best:
            rows.append(_row(standings, design, "hybrid"))
            rows += [_row(standings, each, "ablation") for each in standings.ablations_of(design).values()]
        else:
            rows.append(_row(standings, design, "finalist" if design.seeds.hybrid else "baseline"))
    return rows
