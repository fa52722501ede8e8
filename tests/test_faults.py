import errno
import json
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, table

from qbet_cli import load_model, load_results
from qbet_cli.errors import DamagedError

SCREEN = "screen width=8 depth=1 qsam=classical,v1 reps=1 init=xavier trials=60 -m"
TRAIN = "train top_k=1 controls=0 ridge_k=0 baselines= epochs=1 batch_size=256 seeds=2"
compare = runpy.run_path(str(ROOT / "scripts/check_faults.py"))["compare"]


def test_kills_and_commands_side_by_side():
    output = subprocess.check_output(
        [sys.executable, ROOT / "scripts/check_faults.py", "--kills", "2", "--tasks", "digits"], text=True
    )
    assert "equal an undisturbed run's" in output


def test_ctrl_c_says_how_to_go_on(program):
    with program("screen trials=10000000") as process:
        assert "to run" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    assert (process.returncode, output.strip()) == (
        130,
        "Stopped. What was saved is kept: run the same command again to go on.",
    )


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers_give_the_serial_results(qbet, program, launcher):
    for line in (SCREEN, TRAIN):
        qbet(line)
        process = program(f"{line} hydra/launcher={launcher} workers=2 'output_dir=many wörkers'")
        assert f"2 workers through {launcher}" in (output := process.communicate()[0])
        assert process.returncode == 0, output
    assert compare(Path("outputs"), Path("many wörkers")) >= 2


def test_a_disk_that_fills_at_any_write_loses_nothing(qbet, monkeypatch):
    for line in (SCREEN, TRAIN):
        qbet(f"{line} output_dir=calm")
    sync, room = os.fsync, 0

    def filling(descriptor):
        nonlocal room
        if (room := room - 1) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    for line in (SCREEN, TRAIN):
        for room in (0, 2, 3, 2):  # noqa: B007
            assert "The disk is full" in qbet(line, 1)
        room = 1000
        qbet(line)
    assert compare(Path("calm"), Path("outputs")) >= 2
    assert not list(Path("outputs").rglob("*.tmp"))


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("trials-*.npz", SCREEN),
        ("record.json", SCREEN),
        ("sweeps/*.json", SCREEN),
        ("result.json", TRAIN),
        ("weights.npz", TRAIN),
    ],
)
def test_a_damaged_file_is_named_and_recomputed(qbet, pattern, line):
    qbet(SCREEN)
    qbet(TRAIN)
    before, path = (
        [table(name).drop(columns="seconds", errors="ignore") for name in ("screen", "train")],
        next(Path("outputs").rglob(pattern)),
    )
    contents = bytearray(path.read_bytes())
    contents[len(contents) * 3 // 5] ^= 1
    path.write_bytes(contents)
    assert f"{path} is damaged" in qbet("status")
    assert f"{path} is damaged" in qbet(line)
    assert "is damaged" not in qbet("status")
    for name, expected in zip(("screen", "train"), before, strict=True):
        pd.testing.assert_frame_equal(table(name).drop(columns="seconds", errors="ignore"), expected)


def test_a_newer_format_is_refused_by_name(qbet):
    qbet(SCREEN)
    path = next(Path("outputs").rglob("sweeps/*.json"))
    path.write_text(text := json.dumps(json.loads(path.read_text()) | {"format": 3}))
    for line in (SCREEN, TRAIN, "report", "status"):
        assert f"{path} has format 3" in qbet(line, 1)
    assert path.read_text() == text


def test_stored_arrays_are_never_unpickled(qbet):
    qbet("train task=xor epochs=1 seeds=1")
    np.savez(next(Path("outputs").rglob("weights.npz")), format=1, angles=np.array([{}], object))
    with pytest.raises(DamagedError, match="allow_pickle"):
        load_model(load_results().train.id[0])


def test_the_exit_is_quiet_once_triton_is_loaded():
    pytest.importorskip("triton")
    script = "import triton; from qbet_cli.commands.main import main; main(['--version'])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr == ""
