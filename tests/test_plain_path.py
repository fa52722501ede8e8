"""The whole pipeline in plain PyTorch, which is the GPU's code, against the compiled kernels."""

import runpy
import sys

import pytest
from helpers import ROOT

from qbet_cli.kernels import tiles


@pytest.mark.parametrize("task", ["digits", "table", "qm9_smiles"])
def test_every_command_runs_and_agrees(monkeypatch, capsys, task):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(tiles, "KERNELS", True)  # The script changes both.
    runpy.run_path(str(ROOT / "scripts/check_gpu"))["check_commands"]([task], "cpu", with_report=False)
    assert f"{task}: cpu agrees" in capsys.readouterr().out
