"""Where config files are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qbet_cli.errors import QbetError

USER_FOLDER_VARIABLE = "QBET_CONFIG_DIR"


def built_in_folder() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def user_folder() -> Path:
    return Path(os.environ.get(USER_FOLDER_VARIABLE, "configs")).resolve()


@contextmanager
def using_folder(folder: str | Path | None) -> Iterator[None]:
    """Inside, this is the user's folder, for workers too. None leaves it as it is."""
    if folder is None:
        yield
        return
    if not Path(folder).is_dir():
        raise QbetError(f"The config folder {folder} is not a folder. Check the path.")
    earlier = os.environ.get(USER_FOLDER_VARIABLE)
    os.environ[USER_FOLDER_VARIABLE] = str(Path(folder).resolve())
    try:
        yield
    finally:
        del os.environ[USER_FOLDER_VARIABLE]
        if earlier is not None:
            os.environ[USER_FOLDER_VARIABLE] = earlier


def options_of(group: str) -> dict[str, Path]:
    """A group's files by name. A built-in name cannot be redefined."""
    folders = (user_folder(), built_in_folder())
    return dict(sorted({path.stem: path for folder in folders for path in folder.glob(f"{group}/*.yaml")}.items()))
