"""Sizes past which a table is refused."""

from qbet_cli.errors import QbetError

MAX_ROWS = 2_000_000  # of all files together
MAX_COLUMNS = 2000  # once prepared
MAX_CELLS = 100_000_000  # rows times prepared columns
MAX_CLASSES = 1000
MAX_CATEGORIES = 50  # of one text column; rarer ones get no column of their own


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_shape(rows: int, columns: int) -> None:
    """Either number may be a lower bound, so that a table is refused before all of it is read."""
    if columns > MAX_COLUMNS:
        raise QbetError(
            f"The table gives at least {columns:,} prepared columns (a text column gives one for each category), "
            f"and the limit is {MAX_COLUMNS:,}. Leave some out with drop=, or reduce them first, such as by PCA."
        )
    if rows > MAX_ROWS:
        raise QbetError(f"The data has more than the limit of {MAX_ROWS:,} rows. Use a subset.")
    if rows > most_rows(columns):
        raise QbetError(
            f"The data has more than {most_rows(columns):,} rows of {columns:,} prepared columns, and the limit is "
            f"{MAX_CELLS:,} values. Use fewer rows, or leave columns out with drop=."
        )
