"""Where config files are."""

import os
from pathlib import Path

USER_FOLDER_VARIABLE = "QBET_CONFIG_DIR"


def built_in_folder() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def user_folder() -> Path:
    return Path(os.environ.get(USER_FOLDER_VARIABLE, "configs")).resolve()


def options_of(group: str) -> dict[str, Path]:
    """A group's files by name. A built-in name cannot be redefined."""
    folders = (user_folder(), built_in_folder())
    return dict(sorted({path.stem: path for folder in folders for path in folder.glob(f"{group}/*.yaml")}.items()))
