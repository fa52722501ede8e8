"""Which stored runs a user's settings mean."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from qbet_cli.errors import QbetError
from qbet_cli.store.columns import Columns, Filters
from qbet_cli.store.rows import StoredRun
from qbet_cli.study.request import Request, root
from qbet_cli.tasks.loading import load_data


def column_filters(request: Request, not_filters: Collection[str], rows: Iterable[Columns], what: str) -> Filters:
    """The request's other settings. Each must be a column of some row."""
    filters = {key: values for key, values in request.axes.items() if root(key) not in not_filters}
    known = {name for row in rows for name in row}
    unknown = request.typed_here(filters.keys() - known)
    if known and unknown:
        raise QbetError(f"No {what} has a setting {min(unknown)}. Filters are columns of screen.csv and train.csv.")
    return {key: values for key, values in filters.items() if key in known or key not in request.standing}


def on_data(runs: Sequence[StoredRun], path: str) -> list[StoredRun]:
    """The runs whose data has the contents of `path`; if that is gone, those that were given the path."""
    where = Path(path).expanduser().absolute()
    if not where.exists():
        return [run for run in runs if run.record.data_path == str(where)]
    digests: dict[str, str | None] = {}  # by the way in which the data is read

    def digest_for(run: StoredRun) -> str | None:
        key = repr((run.spec.kind, run.spec.options))
        if key not in digests:
            digests[key] = None
            with suppress(QbetError):  # It is not data for that task.
                digests[key] = load_data(run.spec.kind, run.spec.options, str(where)).digest
        return digests[key]

    return [run for run in runs if digest_for(run) == run.spec.data]
