"""The XOR study's tables and figures. Each appears once the runs that it needs are stored."""

from collections.abc import Iterator

from qbet_cli.tasks.exhibits import Exhibit, Stored, mean_and_sd
from qbet_cli.tasks.xor import KIND, planes, trends
from qbet_cli.tasks.xor.study import Study


def _tables(study: Study) -> Iterator[Exhibit]:
    main, where = study.settings[study.main], study.title(study.main)
    circuits = [
        {"L": run["depth"], "parameters": run["parameters"], "shots": str(run["shots"] or "analytic"),
         "encoding": "RX(πx1), RX(πx2)", "observable": "<Z0>", "backend": run["backend"]}
        for run in (done[0] for done in study.done(study.main).values()) if run["qubits"]
    ]  # fmt: skip
    if circuits:
        yield Exhibit("circuits", "The variational circuits (Table 3).", circuits)
    rows = [{"model": name} | mean_and_sd(runs, list(KIND.metrics)) for name, runs in main.items()]
    yield Exhibit("performance", f"Performance on {where} (Table 4). Seeds that did not learn are in the mean.", rows)
    rows = [
        {"model": name, "parameters": runs[0]["parameters"]} | mean_and_sd(main[name], ["seconds"])
        for name, runs in study.done(study.main).items()
    ]
    yield Exhibit("cost", "Size and training time (Table 5). Seeds train together; each is given its share.", rows)
    if len(study.settings) > 1:
        rows = [
            {"data": study.title(setting), "model": name} | mean_and_sd(runs, ["test_accuracy", "test_loss"])
            for setting, models in study.settings.items()
            for name, runs in models.items()
        ]
        yield Exhibit("all_settings", "Every data set and model.", rows)


def draw(stored: Stored) -> list[Exhibit]:
    study = Study(stored)
    *first, last = exhibits = list(_tables(study))
    figures = [
        *planes.data_and_surfaces(study),
        *trends.draw(study),
        *planes.loss_slices(study),
        *planes.deviations(stored),
    ]
    return [*first, *figures, last] if len(study.settings) > 1 else exhibits + figures
