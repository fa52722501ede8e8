"""What a design costs: its parameters, and its circuits for one sample."""

from contextlib import suppress
from typing import NamedTuple

import torch

from qbet_cli.config.identity import Screening
from qbet_cli.config.specs import Backend, InputSize
from qbet_cli.models.building import attention_parameters, hardware_of, is_hybrid
from qbet_cli.models.weights import count_parameters
from qbet_cli.screening.trials import Prober


class Costs(NamedTuple):
    attention_params: int
    total_params: int
    circuits: int
    two_qubit_gates: int
    hybrid: bool


def costs_of(spec: Screening, size: InputSize) -> Costs:
    prober = Prober(spec.but(backend=Backend()), torch.device("cpu"))
    if spec.model.has_own_code:  # A user's module shows a circuit only by running it.
        with suppress(Exception):  # Its trials will fail too, and say why.
            prober.logits(range(1))
    probe = prober.probe
    hardware = hardware_of(spec.model, size)
    circuits, gates = (hardware.circuits, hardware.two_qubit_gates) if hardware else (0, 0)
    return Costs(attention_parameters(probe), count_parameters(probe), circuits, gates, is_hybrid(probe))
