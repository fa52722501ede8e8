"""Finding a trained model, and bringing it back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Run
from qbet_cli.errors import DamagedError, QbetError
from qbet_cli.quantum.backends.base import Runner
from qbet_cli.quantum.backends.native import Native
from qbet_cli.store.columns import columns, matches, typed
from qbet_cli.store.results import Record, Store
from qbet_cli.tasks import kind_of


@dataclass(frozen=True)
class Trained:
    store: Store
    run: Run
    record: Record

    def restore(self, network: nn.Module) -> nn.Module:
        weights = self.store.run(self.run).needed_arrays("weights")
        for name, weight in network.named_parameters():
            weight.data = torch.from_numpy(weights[name])[None].to(weight)
        return network

    def network(self, runner: Runner | None = None) -> nn.Module:
        """With one member."""
        learner = kind_of(self.run.kind).module("learner").Learner
        return self.restore(learner.build(self.run, self.record["facts"], runner or Native()))

    def merit(self) -> float:
        kind = kind_of(self.run.kind)
        return kind.merit(self.record["metrics"][kind.select])

    def __str__(self) -> str:
        run, select = self.run, kind_of(self.run.kind).select
        return f"{run.id} ({run.task}, {run.label}, seed {run.seed}, {select} {self.record['metrics'][select]:.4g})"


_SORTS: dict[str, Callable[[Run], bool]] = {
    "model": lambda run: True,
    "hybrid": lambda run: run.model.has_circuit,
    "molecule generator": lambda run: "validity" in kind_of(run.kind).metrics,
}


def chosen_model(store: Store, model: str | None, what: str, filters: Mapping[str, list[Any]]) -> Trained:
    """A run by its id or its configuration's, or else the best on validation.

    The best is sought on the data that was trained on last, since scores on other data do not
    compare. It is the best seed of the configuration with the best mean and no failed seed.
    """
    stored = [(each, columns(each[0])) for task in store.tasks() for each in store.runs(task)]
    if stored and (unknown := filters.keys() - {key for _, row in stored for key in row}):
        raise QbetError(f"No trained model has a setting {min(unknown)}. See this command's --help.")
    runs = [each for each, row in stored if filters.keys() <= row.keys() and matches(row, filters)]
    if model:
        runs = [
            each
            for each in runs
            if len(model) >= 4 and any(key.startswith(model) for key in (each[0].id, each[0].model.id))
        ]
        if len({run.model.id for run, _, _ in runs}) > 1:
            raise QbetError(f"model={model} fits several models. Give more of the id.")
    done = [Trained(store, run, record) for run, status, record in runs if status == "done"]
    usable = [each for each in done if _SORTS[what](each.run) and (model or not each.run.model.ablate)]
    if not usable:
        if store.damage:
            raise DamagedError(" ".join([*store.damage.values(), "Run its qbet train again."]))
        if model and done:
            raise QbetError(f"model={model} is not a {what}. Choose another id from train.csv.")
        sought = f"finished model={model}" if model else f"trained {what}"
        sought += f" with {typed(filters)}" if filters.keys() - {"id"} else ""
        raise QbetError(f"There is no {sought} in {store.root}. Train one, or name an id from train.csv with model=.")
    last = max(usable, key=lambda each: each.record["written"]).run
    failed = {run.but(seed=0).id for run, status, _ in runs if status == "failed"}
    groups: dict[str, list[Trained]] = {}
    for each in usable:
        if (each.run.task, each.run.data) == (last.task, last.data):
            groups.setdefault(each.run.but(seed=0).id, []).append(each)
    best = max(groups, key=lambda key: (key not in failed, fmean(each.merit() for each in groups[key])))
    if best in failed and not model:
        raise QbetError(f"Every trained {what} has a failed seed, so none is the best. Name one with model=ID.")
    return max(groups[best], key=Trained.merit)


class Single(nn.Module):
    """A trained network that takes and gives ordinary batches. `facts` holds its classes or vocabulary."""

    def __init__(self, network: nn.Module, facts: dict[str, Any]) -> None:
        super().__init__()
        self.network, self.facts = network, facts

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        out = self.network(x[None])
        return tuple(each[0] for each in out) if isinstance(out, tuple) else out[0]


def load_model(id: str, output_dir: str | Path = "outputs") -> nn.Module:
    """A trained model, by an id from train.csv, as a plain module on the CPU in eval mode."""
    trained = chosen_model(Store(output_dir), id, "model", {})
    return Single(trained.network(), trained.record["facts"]).eval()
