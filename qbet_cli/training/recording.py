"""Writing what a training job has reached: a pilot's value, or a finished run."""

import numpy as np

from qbet_cli.models.building import attention_parameters, circuits_of, hardware_of, is_hybrid
from qbet_cli.models.machine import describe
from qbet_cli.models.weights import count_parameters, member_state
from qbet_cli.quantum.sketch import SKETCHES, sketched
from qbet_cli.store.records import Pilot, RunResult
from qbet_cli.store.results import Store
from qbet_cli.training import witness
from qbet_cli.training.planning import pilot_name
from qbet_cli.training.progress import Progress


def record_pilots(store: Store, progress: Progress, pause_at: float) -> None:
    learner, goal = progress.learner, progress.goal
    measured = progress.validate()
    plateau = learner.on_plateau(measured)
    table = np.column_stack([*measured.values(), progress.losses.cpu().numpy()])
    for place, run in enumerate(learner.runs):
        if np.isfinite(table[place]).all():
            pilot = Pilot(
                value=float(measured[goal.metric][place]),
                seconds=progress.seconds,
                share=progress.step / learner.steps,
                loss=float(measured[goal.tie_break][place]) if goal.tie_break else None,
                plateau=bool(plateau[place]),
            )
            store.run(run).save(pilot_name(pause_at), pilot)
        else:
            store.run(run).fail(f"it diverged by step {progress.step}: a loss is not finite. Try a lower lr.")


def record_results(store: Store, progress: Progress, data_path: str | None) -> None:
    learner, diverged, chosen = progress.learner, progress.diverged(), progress.chosen()
    network, facts = learner.network.eval(), learner.dataset.facts
    for name, tensor in member_state(network).items():
        tensor.data = progress.best[name]
    final, arrays = ({}, {}) if diverged.all() else learner.finish()
    hardware = hardware_of(learner.runs[0].model, learner.options.input_size(data_path))
    circuits = {SKETCHES: sketched(circuits_of(network))} if hardware else {}
    for place, run in enumerate(learner.runs):
        folder = store.run(run)
        if diverged[place]:
            folder.fail(f"it diverged in epoch {diverged[place]}: a loss is not finite. Try a lower lr.")
            folder.remove("checkpoint.npz")
            continue
        curves = {name: values[place] for name, values in progress.curves.items()}
        metrics = {name: values[chosen[place]].item() for name, values in curves.items() if name != "loss"}
        metrics |= {name: values[place].item() for name, values in final.items()}
        metrics["best_epoch"] = metrics.pop("epoch")
        own = {name: values[place] for name, values in arrays.items()}
        weights = learner.weights_of(place)
        result = RunResult(
            spec=run,
            data_path=data_path,
            facts=facts,
            parameters=count_parameters(network) or None,
            attention_params=attention_parameters(network),
            hybrid=is_hybrid(network),
            seconds=progress.seconds,
            device=describe(learner.device),
            metrics=metrics,
            tuned=learner.tuned,
            never_predicted=learner.never_predicted(own),
            hardware=hardware,
        )
        folder.save_arrays("arrays", own | circuits | {f"curve/{name}": values for name, values in curves.items()})
        folder.save_arrays("weights", weights)
        witness.add_outputs(store, result, weights)
        folder.save("result", result)
        folder.remove("checkpoint.npz")
