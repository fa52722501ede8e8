"""SMILES strings from the causal decoder."""

from pydantic import Field

from qbet_cli.config.limits import MAX_SAMPLES
from qbet_cli.config.specs import Spec
from qbet_cli.tasks import Kind
from qbet_cli.tasks.molecules import METRICS

QM9_POSITIONS = 23  # the start and 22 tokens; hardware cost is stated before any data is read


class Options(Spec):
    column: str | None
    samples: int = Field(ge=1, le=MAX_SAMPLES)
    validation_share: float = Field(gt=0, le=0.5)


KIND = Kind(
    name="smiles",
    architectures=("decoder",),
    options=Options,
    metrics=METRICS | {"val_loss": "Validation loss"},
    headline="f1",
    figures="molecules.figures",
    select="val_loss",
    lower_is_better=True,
    tokens=lambda options, depth: [(QM9_POSITIONS, QM9_POSITIONS)] * depth,
    figure_numbers={"heatmap": "Fig. 16", "top": "Table VII", "bottom": "Table VIII", "versus": "Table VII"},
)
