"""What a model costs: parameters, and circuits on hardware."""

from torch import nn

from qbet_cli.config.specs import Model
from qbet_cli.models.attention import Attention
from qbet_cli.models.weights import count_parameters
from qbet_cli.quantum.parts import attention_circuits, vqc_circuit


def attention_parameters(network: nn.Module) -> int:
    """Over all blocks."""
    return sum(count_parameters(module) for module in network.modules() if isinstance(module, Attention))


def hardware_cost(model: Model, tokens: list[tuple[int, int]]) -> dict[str, int]:
    """For one sample, given each block's numbers of query and context tokens. Each basis is a circuit."""
    if not model.has_circuit:
        uses = []
    elif model.architecture == "vqc":
        uses = [(vqc_circuit(model), 1)]
    else:
        score, value = attention_circuits(model)
        uses = [(score, sum(map(sum, tokens))), (value, sum(context for _, context in tokens))]
    runs = [(circuit, count * len(circuit.settings)) for circuit, count in uses]
    return {
        "circuits": sum(count for _, count in runs),
        "two_qubit_gates": sum(circuit.two_qubit_gates * count for circuit, count in runs),
    }
