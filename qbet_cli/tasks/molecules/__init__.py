"""What the two molecule tasks share: reading, RDKit and the metrics."""

from pydantic import Field

from qbet_cli.config.limits import MAX_SAMPLES
from qbet_cli.tasks import TaskOptions

METRICS = {
    "validity": "Validity (%)",
    "uniqueness": "Uniqueness (%)",
    "novelty": "Novelty (%)",
    "f1": "F1",
    "lenient_validity": "Lenient validity (%)",
}


class MoleculeOptions(TaskOptions):
    column: str | None
    samples: int = Field(ge=1, le=MAX_SAMPLES)

    usage = "qbet sample"

    @property
    def headline(self) -> str:
        return "f1"

    @property
    def downloads(self) -> bool:
        return True
