"""Molecules as graphs, from an adversarially trained generator."""

from pydantic import Field

from qbet_cli.config.limits import MAX_SAMPLES
from qbet_cli.config.specs import Count, InputSize, Positive
from qbet_cli.models.problems import Graphs
from qbet_cli.store.rows import Goal
from qbet_cli.tasks import Kind
from qbet_cli.tasks.molecules import METRICS, MoleculeOptions


class Options(MoleculeOptions):
    validation_samples: int = Field(ge=1, le=MAX_SAMPLES)
    noise_tokens: int = Field(ge=1, le=256)
    generator_widths: list[Count] = Field(min_length=1)
    convolution_widths: list[Count] = Field(min_length=1)
    aggregation_width: Count
    dense_widths: list[Count]
    epoch_steps: Count
    critic_steps: Count
    penalty: float = Field(ge=0)
    temperature: Positive
    spread: float = Field(ge=0)

    examples = "atoms"
    measuring = ("samples", "validation_samples")

    @property
    def metrics(self) -> dict[str, str]:
        return METRICS | {"val_f1": "Validation F1"}

    @property
    def goal(self) -> Goal:
        return Goal("val_f1")

    def steps_an_epoch(self, examples: int, batch_size: int | None) -> int:
        return self.epoch_steps

    def input_size(self, path: str | None) -> InputSize:
        return InputSize(tokens=self.noise_tokens)


KIND = Kind(
    name="graphs",
    problem=Graphs,
    options=Options,
    generates=True,
    figures="molecules.figures",
    figure_numbers={"heatmap": "Fig. 15", "top": "Table III", "bottom": "Table VI", "versus": "Table III"},
)
