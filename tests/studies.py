"""Tiny studies, and edits to the code under them."""

import os
import shlex
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from qbet_cli.commands.main import main
from qbet_cli.config import edition
from qbet_cli.models.transformer.block import Block
from qbet_cli.report.page import _Shown
from qbet_cli.tasks.learner import BaseLearner
from qbet_cli.training.progress import Progress

TINY = "width=4 depth=1"
BRIEF = "epochs=1 seeds=1 batch_size=256 baselines="  # six steps on digits


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def replace_in(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def contents(folder, pattern="*"):
    """The bytes of each file below a folder."""
    paths = (path for path in Path(folder).rglob(pattern) if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def one_line(output):
    return " ".join(output.split())


def without_figures():
    """Saving its figures is most of a report's time."""
    return mock.patch("qbet_cli.report.page._save_figure", lambda figure, caption, stem: _Shown(caption, "", []))


@contextmanager
def working_in(folder):
    """For a study that several tests copy."""
    folders = {"QBET_CACHE_DIR": str(folder / "cache"), "QBET_CONFIG_DIR": str(folder / "configs")}
    with chdir(folder), mock.patch.dict(os.environ, folders):
        yield


def run_all(*lines):
    for line in lines:
        assert main(shlex.split(line)) == 0, line


@contextmanager
def _new_edition(change):
    try:
        with change:
            edition.edition.cache_clear()
            yield
    finally:
        edition.edition.cache_clear()


def edited_source(text="# A comment."):
    """As if the text had been added to one of qbet's files."""
    source = edition._SOURCE.copy()
    source.update(text.encode())
    return _new_edition(mock.patch.object(edition, "_SOURCE", source))


def upgraded_library():
    return _new_edition(mock.patch.dict(edition.versions(), torch="99.0"))


@contextmanager
def edited_block():
    """The feed-forward layer's output is turned around and tripled."""
    usual = Block.feed_forward
    with edited_source("block"), mock.patch.object(Block, "feed_forward", lambda self, h: -3 * usual(self, h)):
        yield


@contextmanager
def edited_training():
    """Every update goes uphill. No network changes, and no loss before the first update."""
    usual = BaseLearner.descend

    def uphill(self, loss, *arguments):
        return -usual(self, -loss, *arguments)

    with edited_source("training"), mock.patch.object(BaseLearner, "descend", uphill):
        yield


@contextmanager
def watching_steps(stop_at=None):
    """Yields the numbers of the training steps that are taken. Each is saved, and Ctrl-C comes before `stop_at`."""
    usual, taken = Progress.advance, []

    def advance(self):
        if self.step == stop_at:
            raise KeyboardInterrupt
        taken.append(self.step)
        return usual(self)

    seconds = 3600 if stop_at is None else 0
    with mock.patch.object(Progress, "advance", advance), mock.patch("qbet_cli.training.jobs.SAVE_SECONDS", seconds):
        yield taken
