"""Molecular graphs from SAM-GAN."""

from pydantic import Field

from qbet_cli.config.limits import MAX_SAMPLES
from qbet_cli.config.specs import Count, Positive, Spec
from qbet_cli.tasks import Kind
from qbet_cli.tasks.molecules import METRICS


class Options(Spec):
    column: str | None
    samples: int = Field(ge=1, le=MAX_SAMPLES)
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


KIND = Kind(
    name="graphs",
    architectures=("sam_gan",),
    options=Options,
    metrics=METRICS | {"val_f1": "Validation F1"},
    headline="f1",
    figures="molecules.figures",
    select="val_f1",
    tokens=lambda options, depth: [(options.noise_tokens, options.noise_tokens)] * depth,
    figure_numbers={"heatmap": "Fig. 15", "top": "Table III", "bottom": "Table VI", "versus": "Table III"},
)
