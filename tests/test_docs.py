"""Runs each page's `sh` and `python` blocks in order, on tiny data and tiny budgets."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, write_cifar, write_molecules

from qbet_cli.report.page import _Shown
from qbet_cli.tasks.images.cifar import read_cifar

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SMALL_SELECTION = "architecture=dressed trials=4 epochs=1 batch_size=512 seeds=1 baselines=majority"


def shrunk(line, task):
    command = line.split()[1]
    if command == "screen":
        if " -m" in line and task != "table":
            line += " reps=2" * ("reps=" not in line) + " init=xavier" * ("init=" not in line)
        return f"{line} trials=4" + " dry_run=true" * ("probe_sensitivity" in line or "launcher" in line)
    if command == "evaluate":
        return f"{line} examples=2" + " dry_run=true" * ("ibm" in line)
    if command == "select":  # It has tests of its own. Here it only has to take the settings.
        return f"{line} dry_run=true" if task != "table" else f"{line} qubits=2 reps=1 {SMALL_SELECTION}"
    if command == "train":
        small = {
            "digits": "batch_size=512",
            "table": "batch_size=512",
            "qm9_smiles": "samples=40",
            "qm9_graph": "samples=40 validation_samples=40 epoch_steps=1 critic_steps=1",
        }
        slow = "launcher" in line or ("experiment=" in line and "paper" not in line)
        line += " baselines= controls=0 ridge_k=0" * ("top_k" in line)
        return f"{line} epochs=1 seeds=1 {small.get(task, '')}" + " dry_run=true" * slow
    return f"{line} count=1" if command == "sample" else line


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_commands_run(qbet, monkeypatch, page):
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
    cifar, molecules = write_cifar(), Path(write_molecules())
    monkeypatch.setattr("qbet_cli.tasks.images.data.read_cifar", lambda path: read_cifar(str(cifar)))
    monkeypatch.setattr("qbet_cli.tasks.molecules.prepare.download", lambda *source: molecules)
    monkeypatch.setattr("qbet_cli.report.page._save_figure", lambda figure, caption, stem: _Shown(caption, "", []))
    task, names = "digits", {}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(text.replace("trials=10_000", "trials=30"), names)
            continue
        for line in (each.partition(" #")[0].strip() for each in text.splitlines()):
            task = (re.findall(r"task=(\w+)", line) or [task])[0]
            if line.startswith("qbet "):
                assert qbet(shrunk(line, task).removeprefix("qbet "))
            elif line.startswith("python") and "make_" in line:
                runpy.run_path(Path(line.split()[1]).name)
            elif line.startswith(("scripts/", "python scripts/")):
                assert (ROOT / re.search(r"scripts/\S+", line)[0]).exists()


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
