"""Tables as text for the page and for LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from qbet_cli.report.statistics import Interval
from qbet_cli.store.columns import Columns

_TITLES = {
    "label": "Configuration",
    "auc": "AUC",
    "exp": "EXP",
    "auc_nonconstant": "AUC, non-constant",
    "mean_auc": "Mean AUC",
    "attention_params": "Attention parameters",
    "total_params": "Probe parameters",
    "circuits": "Circuits a sample",
    "seconds": "Training time (s)",
}
_FINE = ("exp", "loss", "mse", "seconds", "deviation")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "π": r"$\pi$",
    "\n": " ",
}


def _text(name: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if name == "constant" or name.endswith(_FINE):
        return f"{value:.1e}" if name.endswith("deviation") and 0 < value < 1e-3 else f"{value:.4f}"
    return f"{value:.2f}"


def as_text(rows: Sequence[Columns], titles: Mapping[str, str]) -> tuple[list[str], list[list[str]]]:
    """Headers and cells, with each sd, standard error or interval beside its value."""
    every = dict.fromkeys(name for row in rows for name in row)
    names = [name for name in every if not name.endswith(("_sd", "_se", "_low", "_high"))]

    def cell(row: Columns, name: str) -> str:
        if row.get(f"{name}_low") is not None:
            return str(Interval(row[name], row[f"{name}_low"], row[f"{name}_high"]))
        spread = row.get(f"{name}_sd", row.get(f"{name}_se"))
        return _text(name, row.get(name)) + ("" if spread is None else f" ± {_text(name, spread)}")

    headers = [titles.get(name) or _TITLES.get(name) or name.replace("_", " ").capitalize() for name in names]
    return headers, [[cell(row, name) for name in names] for row in rows]


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether a column holds only numbers, perhaps with a spread or an interval, and so should align right."""
    return all(re.fullmatch(r"([-+]?[\d.]+(e[-+]\d+)?( ± \S+| \(.+\))?)?", cell) for cell in cells)


def as_latex(headers: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    """A tabular for the booktabs package."""
    head, *body = (
        " & ".join(text.translate(str.maketrans(_LATEX)) for text in row) + r" \\" for row in (headers, *cells)
    )
    alignment = "".join("r" if is_numeric(column) else "l" for column in zip(*cells, strict=True))
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
