"""The paper's molecule metrics, each a percentage of all samples drawn."""

from collections.abc import Sequence

import numpy as np

from qbet_cli.store.files import Arrays
from qbet_cli.tasks.molecules.chemistry import Verdict
from qbet_cli.tasks.molecules.prepare import fingerprints

_DRAWN = 24


def distinct(verdicts: Sequence[Verdict]) -> list[str]:
    return list(dict.fromkeys(verdict.smiles for verdict in verdicts if verdict.smiles))


def novel(molecules: list[str], known: np.ndarray) -> list[str]:
    return [each for each, old in zip(molecules, np.isin(fingerprints(molecules), known), strict=True) if not old]


def metrics_of(verdicts: Sequence[Verdict], known: np.ndarray) -> dict[str, float]:
    """`known` holds the fingerprints of the training split."""
    molecules, percent = distinct(verdicts), 100 / len(verdicts)
    validity = percent * sum(verdict.smiles is not None for verdict in verdicts)
    uniqueness = percent * len(molecules)
    return {
        "validity": validity,
        "uniqueness": uniqueness,
        "novelty": percent * len(novel(molecules, known)),
        "f1": 2 * validity * uniqueness / (validity + uniqueness) if molecules else 0.0,
        "lenient_validity": percent * sum(verdict.lenient for verdict in verdicts),
    }


def summarise(samples: Sequence[Sequence[Verdict]], known: np.ndarray) -> tuple[Arrays, Arrays]:
    """Each member's metrics, and its first distinct molecules for the report."""
    rows = [metrics_of(each, known) for each in samples]
    shown = [(distinct(each) + [""] * _DRAWN)[:_DRAWN] for each in samples]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, {"molecules": np.array(shown)}
