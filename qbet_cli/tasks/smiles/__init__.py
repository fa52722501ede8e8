"""Molecules as SMILES strings, generated token by token."""

from pydantic import Field

from qbet_cli.config.specs import InputSize
from qbet_cli.models.problems import Sequences
from qbet_cli.store.rows import Goal
from qbet_cli.tasks import Kind
from qbet_cli.tasks.molecules import METRICS, MoleculeOptions

QM9_POSITIONS = 23  # the start and 22 tokens; hardware cost is stated before any data is read


class Options(MoleculeOptions):
    validation_share: float = Field(gt=0, le=0.5)

    examples = "train"
    measuring = ("samples",)

    @property
    def metrics(self) -> dict[str, str]:
        return METRICS | {"val_loss": "Validation loss"}

    @property
    def goal(self) -> Goal:
        return Goal("val_loss", lower_is_better=True)

    def input_size(self, path: str | None) -> InputSize:
        return InputSize(tokens=QM9_POSITIONS)


KIND = Kind(
    name="smiles",
    problem=Sequences,
    options=Options,
    labelled=True,
    generates=True,
    figures="molecules.figures",
    figure_numbers={"heatmap": "Fig. 16", "top": "Table VII", "bottom": "Table VIII", "versus": "Table VII"},
)
