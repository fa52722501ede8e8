"""Train every hybrid of a study's space at each rate and seed, and note what its pilots would have seen."""

import math
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from curves import FOLDER, column
from spaces import SPACES, Space
from tqdm import tqdm

from qbet_cli import Study
from qbet_cli.config.identity import Run
from qbet_cli.models.machine import keep_freed_memory
from qbet_cli.study.arguments import request_of
from qbet_cli.study.candidates import rate_times
from qbet_cli.tasks import kind_of
from qbet_cli.tasks.dataset import Dataset
from qbet_cli.tasks.learner import learner_class
from qbet_cli.tasks.loading import load_data
from qbet_cli.training.halving import RUNGS
from qbet_cli.training.planning import ensembles
from qbet_cli.training.progress import Progress

_TRIALS = 2000


def _rows(runs: list[Run], data: Dataset, space: Space) -> Iterator[dict[str, object]]:
    learner = learner_class(runs[0])(runs, data, torch.device("cpu"))
    progress, goal, seen = Progress(learner), learner.options.goal, {}
    for share in RUNGS:
        while progress.step < max(1, math.floor(share * learner.steps)):
            progress.advance()
        measured = progress.validate()
        seen[column("value", share)] = measured[goal.metric]
        seen[column("plateau", share)] = learner.on_plateau(measured).astype(int)
        if goal.tie_break:
            seen[column("loss", share)] = measured[goal.tie_break]
    while progress.step < learner.steps:
        progress.advance()
    final = {name: values[range(len(runs)), progress.chosen()] for name, values in progress.curves.items()}
    if space.judged not in final:  # A generator's samples.
        final |= learner.finish()[0]
    seen |= {"value": final[goal.metric], "judged": final[space.judged]}
    if goal.tie_break:
        seen["loss"] = final[goal.tie_break]
    for place, run in enumerate(runs):
        about = {"config": run.model.id, "lr": run.recipe.lr, "seed": run.seed}
        yield about | {name: values[place] for name, values in seen.items()}


def design_table(name: str, path: str | None) -> pd.DataFrame:
    """Each hybrid's family, its schedule, and its scores before training."""
    settings = SPACES[name].settings | {"multirun": True, "data": path}
    points = {point.model.id: point for point in request_of({}, settings).points("space")}
    first = next(iter(points.values()))
    with TemporaryDirectory() as folder:
        scores = Study(folder).screen(**settings, trials=_TRIALS, ridge=kind_of(first.settings.task.kind).labelled)
    data = load_data(first.settings.task.kind, first.options.stored(), path)
    steps = first.options.steps_an_epoch(len(data.arrays[first.options.examples]), first.recipe.batch_size)
    table = scores[scores.hybrid][["config", "label", "auc", "ridge"]]
    families = [points[config].model.family for config in table.config]
    return table.assign(family=families, steps=steps * first.recipe.epochs, warmup=first.recipe.warmup)


def collect(name: str, path: str | None) -> None:
    space, rows = SPACES[name], []
    keep_freed_memory()
    points = request_of({}, space.settings | {"multirun": True, "data": path, "seeds": space.seeds}).points("space")
    for point in tqdm({point.model.id: point for point in points if point.model.has_circuit}.values(), desc=name):
        data = load_data(point.settings.task.kind, point.options.stored(), path)
        recipes = [point.recipe.but(lr=rate_times(point.recipe.lr, factor)) for factor in space.factors]
        runs = [run.but(recipe=recipe) for recipe in recipes for run in point.runs(data.digest)]
        for members in ensembles(runs, together=space.together):
            rows += _rows(members, data, space)
    pd.DataFrame(rows).to_csv(FOLDER / f"{name}.csv", index=False, float_format="%.5g")
    design_table(name, path).to_csv(FOLDER / f"{name}-designs.csv", index=False, float_format="%.6g")
