"""Small made-up tables."""

import numpy as np
import pandas as pd


def plants(rows=150, seed=0):
    """Three classes of unequal size, with a text column and gaps."""
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.6, 0.3, 0.1])
    table = pd.DataFrame(
        {
            "height": (3 * kind + random.normal(size=rows)).round(3),
            "weight": (50 + 10 * random.normal(size=rows) - 10 * (kind == 1)).round(3),
            "soil": np.where(random.random(rows) < 0.7, np.array(["clay", "sand", "peat"])[kind], "clay"),
            "label": np.array(["fern", "moss", "oak"])[kind],
        }
    )
    table.loc[random.random(rows) < 0.1, "weight"] = np.nan
    table.loc[random.random(rows) < 0.1, "soil"] = None
    return table


def write_plants(path="plants.csv", rows=150, seed=0):
    plants(rows, seed).to_csv(path, index=False)
    return path
