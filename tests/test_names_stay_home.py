"""No architecture or task is named outside its own folder, the configs and the help."""

import ast
import re

import pytest
import yaml
from helpers import ROOT

from qbet_cli.config.model import architectures

PACKAGE = ROOT / "qbet_cli"
# Names that are ordinary words too. Only a whole string, a setting or an import can be taken to mean the name.
ORDINARY = {"table", "images", "graphs", "smiles", "digits", "linear", "mlp", "classifier", "custom"}


def homes():
    """By name, the folders in which it may stand."""
    found = {}
    for path in [*PACKAGE.glob("models/*/__init__.py"), *PACKAGE.glob("tasks/*/__init__.py")]:
        if re.search(r"^(MODEL|KIND) =", path.read_text(), re.MULTILINE):  # The others hold what several share.
            found[path.parent.name] = {path.parent}
    for path in ROOT.glob("configs/task/*.yaml"):
        found.setdefault(path.stem, set()).add(PACKAGE / "tasks" / yaml.safe_load(path.read_text())["task"]["kind"])
    for path in ROOT.glob("configs/architecture/*.yaml"):
        settings = yaml.safe_load(path.read_text())
        entry = settings.get("architecture", settings)
        (name,) = (name for name, model in architectures().items() if model.is_chosen_by(entry))
        found.setdefault(path.stem, set()).add(PACKAGE / "models" / name)
    found["smiles"].add(PACKAGE / "tasks/molecules")  # There it is the name of a column in a user's file.
    found["images"].add(PACKAGE / "tasks/table")  # And there, of an array.
    found["iqp"].add(PACKAGE / "quantum")  # It is an encoding as well as a preset.
    return found


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def names_in(source, names):
    tree = ast.parse(source)
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    texts += imports_of(tree)
    found = set()
    for name in names:
        as_a_name = rf"^{name}$|\b(task|architecture)={name}\b|\b(models|tasks)[./]{name}\b"
        pattern = re.compile(as_a_name) if name in ORDINARY else re.compile(rf"\b{name}\b", re.IGNORECASE)
        if any(pattern.search(text) for text in texts):
            found.add(name)
    return found


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('if model.architecture == "vqc": pass', {"vqc"}),
        ('def f():\n    """As for XOR."""', {"xor"}),
        ('advice = f"Use task=digits, not {task}."', {"digits"}),
        ('kind = "images"', {"images"}),
        ("from qbet_cli.tasks import images", {"images"}),
        ("import qbet_cli.models.sam_gan.network", {"sam_gan"}),
        ('"""A table of images."""\nfrom rich.table import Table', set()),
    ],
)
def test_a_name_is_found_however_it_is_used(source, expected):
    assert names_in(source, homes()) == expected


def test_no_architecture_or_task_is_named_outside_its_folder():
    folders, strays = homes(), {}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "commands/help.py"}:
        foreign = [name for name, own in folders.items() if not own & set(path.parents)]
        named = names_in(path.read_text(), foreign)
        if named:
            strays[str(path.relative_to(PACKAGE))] = sorted(named)
    assert strays == {}
