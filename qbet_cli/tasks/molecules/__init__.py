"""What the two molecule tasks share: reading, RDKit and the metrics."""

METRICS = {
    "validity": "Validity (%)",
    "uniqueness": "Uniqueness (%)",
    "novelty": "Novelty (%)",
    "f1": "F1",
    "lenient_validity": "Lenient validity (%)",
}
