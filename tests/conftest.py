import os
import pickle
import shlex
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import hydra
import hypothesis
import pytest

from qbet_cli.commands.main import main

hypothesis.settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def composed_once():
    """Composing the built-in configs is most of a tiny command's time, and gives the same whenever it is asked."""
    usual, pickles = hydra.compose, {}

    def compose(name, overrides, **options):
        if any("hydra." in text for text in overrides):  # The user's folder, or a launcher's settings.
            return usual(name, overrides, **options)
        if tuple(overrides) not in pickles:
            pickles[tuple(overrides)] = pickle.dumps(usual(name, overrides, **options))
        return pickle.loads(pickles[tuple(overrides)])

    with mock.patch.object(hydra, "compose", compose):
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test has its own working folder and cache, and none can download."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QBET_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("QBET_CONFIG_DIR", str(tmp_path / "configs"))
    monkeypatch.setattr("qbet_cli.study.crew.shifts._PATIENCE", 3600)  # The cores are taken, and helpers see no mock.
    nowhere = ("file:///nowhere", "0" * 64)
    monkeypatch.setattr("qbet_cli.tasks.images.cifar.PARQUET", (nowhere, nowhere))
    monkeypatch.setattr("qbet_cli.tasks.images.cifar.ARCHIVE", nowhere)
    monkeypatch.setattr("qbet_cli.tasks.molecules.prepare.QM9", nowhere)


@pytest.fixture
def qbet(capsys):
    """Runs the command's entry point in this process, checks its exit status, and returns its output."""

    def run(line, status=0):
        found = main(shlex.split(line))
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return run


@pytest.fixture
def program():
    """Starts the installed program."""

    def start(line, **environment):
        arguments = [Path(sys.executable).with_name("qbet"), *shlex.split(line)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
        return subprocess.Popen(arguments, text=True, env=os.environ | environment, preexec_fn=heed_ctrl_c, **pipes)

    return start


@pytest.fixture
def served(tmp_path):
    """A folder, and its address on a loopback server."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()
