"""The XOR study's tables and figures. Each appears once the runs that it needs are stored."""

from collections.abc import Iterator

from qbet_cli.tasks.exhibits import Exhibit, Stored, metric_columns
from qbet_cli.tasks.xor import METRICS, planes, trends
from qbet_cli.tasks.xor.comparison import Comparison


def _tables(comparison: Comparison) -> Iterator[Exhibit]:
    main, where = comparison.main, comparison.title(comparison.main)
    circuits = [
        {
            "L": seeds.spec.model.columns().get("depth"),
            "parameters": seeds.done[0].result.parameters,
            "shots": str(seeds.spec.backend.shots or "analytic"),
            "encoding": "RX(πx1), RX(πx2)",
            "observable": "<Z0>",
            "backend": seeds.spec.backend.name,
        }
        for seeds in comparison.done(main).values()
        if seeds.spec.model.has_circuit
    ]
    if circuits:
        yield Exhibit("circuits", "The variational circuits (Table 3).", circuits)
    rows = [{"model": name} | metric_columns(seeds, METRICS) for name, seeds in comparison.models[main].items()]
    yield Exhibit("performance", f"Performance on {where} (Table 4). Seeds that did not learn are in the mean.", rows)
    rows = [
        {"model": name, "parameters": seeds.done[0].result.parameters} | metric_columns(seeds, ["seconds"])
        for name, seeds in comparison.done(main).items()
    ]
    yield Exhibit("cost", "Size and training time (Table 5). Seeds train together; each is given its share.", rows)


def _all_settings(comparison: Comparison) -> Iterator[Exhibit]:
    rows = [
        {"data": comparison.title(data), "model": name} | metric_columns(seeds, ["test_accuracy", "test_loss"])
        for data, models in comparison.models.items()
        for name, seeds in models.items()
    ]
    if len(comparison.models) > 1:
        yield Exhibit("all_settings", "Every data set and model.", rows)


def draw(stored: Stored) -> list[Exhibit]:
    comparison = Comparison(stored)
    return [
        *_tables(comparison),
        *planes.data_and_surfaces(comparison),
        *trends.draw(comparison),
        *planes.loss_slices(comparison),
        *planes.deviations(stored),
        *_all_settings(comparison),
    ]
