import ast
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, point

from qbet_cli.commands.help import COMMANDS, GROUPS
from qbet_cli.config.folders import options_of


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("task=cifar10 -m", ["cifar10: 82 configurations x 10,000", "Skipped 8 duplicate"]),
        ("task=cifar10,qm9_graph -m experiment=paper", ["cifar10: 82 configurations x 100,000", "qm9_graph: 37 conf"]),
        ("-m task=qm9_smiles", ["82 configurations"]),
        ("qsam=v1,v4 -m reps=2", ["12 configurations"]),
        ("qsam=canonical,v1 encoding=amplitude measurement=probs -m", ["9 configurations", "Skipped 9 duplicate"]),
        ("qsam=canonical measurement=probs", ["1 configuration x"]),
        ("width=48 -m", ["46 configurations", "Skipped 36 invalid: measurement=probs on 6 qubits gives 64"]),
        ("qsam=glob(v*) reps=range(1,3) init=normal -m", ["16 configurations"]),
        ("task=xor -m", ["10 configurations"]),
    ],
)
def test_design_spaces(qbet, line, expected):
    output = qbet(f"screen {line} dry_run=true")
    assert all(text in output for text in expected), output
    assert not Path("outputs").exists()


def test_equal_models_are_one_configuration():
    same, v1 = (point("qsam=canonical encoding=amplitude measurement=probs").model, point("qsam=v1 qubits=6").model)
    assert (same, same.qsam) == (v1, "v1")
    assert point("qsam=classical reps=3 init=normal shots=9").screening().id == point("qsam=classical").screening().id


def test_every_setting_that_matters_changes_the_id():
    models = ["reps=1", "init=normal", "ansatz=yz_product", "width=32", "depth=1", "ffn_ratio=2", "measurement=paulis"]
    models += [
        "qsam=v2",
        "init=normal init.options.std=0.5",
        "shots=5",
        "backend=pennylane",
        "seed=1",
        "task=cifar10",
        "",
    ]
    probes = ["n_bits=4", "probe.readout=mean", "probe.input=single", "probe.values=[-1,1]"]
    recipes = [
        "epochs=2",
        "lr=1",
        "batch_size=3",
        "warmup=0",
        "dropout=0.1",
        "flip=true",
        "patches=16",
        "optimizer=sgd",
    ]
    recipes += ["betas=[0.5,0.9]", "weight_decay=0.1", "schedule=constant", "validation_share=0.2", "test_share=0.3"]
    assert len({point(each).screening().id for each in models + probes}) == len(models + probes)
    assert len({point(each).runs("a")[0].id for each in models + recipes}) == len(models + recipes)
    assert point().runs("a")[0].id != point().runs("b")[0].id
    assert point("trials=5 seeds=9 device=cpu").runs("a")[0].id == point().runs("a")[0].id


@pytest.mark.parametrize("group", GROUPS)
def test_every_config_composes(group):
    needs = {
        "measurement=z": "task=qm9_graph",
        "encoding=angle": "task=qm9_graph",
        "architecture=decoder": "task=qm9_smiles",
    }
    needs |= {f"architecture={name}": "task=xor" for name in ("logistic", "mlp", "vqc")}
    classifiers = ["architecture=classifier", "encoding=iqp", "measurement=z0"]
    needs |= dict.fromkeys(classifiers, "task=table")
    for name in options_of(group):
        task = "task=qm9_graph" if "gan" in name else needs.get(f"{group}={name}", "")
        assert point(f"{group}={name} {task}").screening().id


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scren", "There is no command scren"),
        ("screen qsam=v9", "There is no qsam=v9. Choose from: canonical, classical"),
        ("screen task=cifar", "Choose from: cifar10"),
        ("screen trails=5", "Did you mean trials?"),
        ("screen trials", "name=value"),
        ("screen trials=many", "trials=many: it should be a valid integer"),
        ("screen trials=true", "trials=True"),
        ("screen n_bits=11", "n_bits=11: it should be less than or equal to 10"),
        ("screen n_bits=10 trials=9000000", "the limit is 2,097,152"),
        ("screen reps=-1 -m", "reps=-1"),
        ("screen qsam=v1,v2", "Add -m"),
        ("screen encoding=angle", "needs 64 qubits, and the limit is 16"),
        ("screen encoding=angle -m", "needs 64 qubits"),
        ("screen width=100000", "less than or equal to 1024"),
        ("screen seed=range(100000000) -m", "the limit is 10,000"),
        ("screen device=cuda:99", "Use device=cpu"),
        ("screen architecture=vqc", "task=digits takes architecture=boosting, "),
        ("screen backend=ibm", "too many for backend=ibm"),
        ("screen hydra/launcher=nope", "Cannot compose"),
        ("screen --config-dir nowhere", "is not a folder"),
        ("train top_k=10", "Run `qbet screen -m` first"),
        ("train top_k=0", "top_k=0"),
        ("train lr=0", "lr=0: it should be greater than 0"),
        ("train shots=100", "needs gradients of its circuits"),
        ("train task=xor backend=ibm", "gives no gradients"),
        ("train task=cifar10 data=nowhere", "does not exist"),
        ("train task=cifar10", "Fetch it another way and pass data=PATH"),
        ("train patches=9", "do not tile"),
        ("train task=image_folder", "needs data=FOLDER"),
        ("report", "There are no results"),
        ("evaluate", "There is no trained hybrid"),
        ("sample", "There is no trained molecule generator"),
        ("reproduce", "There is no file manifest.json"),
    ],
)
def test_mistakes_are_named(qbet, line, message):
    output = qbet(line, 1)
    assert message in output
    assert len(output.splitlines()) <= 4


def test_the_program_refuses_without_a_traceback(program):
    process = program("screen qsam=v9")
    assert process.communicate()[0].startswith("error: There is no qsam=v9")
    assert process.returncode == 1


def test_an_unknown_setting_is_not_echoed(qbet):
    assert "hunter2" not in qbet("screen +backend.token=hunter2", 1)


def test_help_and_the_package_import_nothing_heavy():
    code = (
        f"import sys, qbet_cli.commands.main as m; [m.main([c, '--help']) for c in {list(COMMANDS)}]; "
        "print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "top_k=" in output
    assert not {"torch", "numpy", "hydra", "pydantic"} & set(output.splitlines()[-1].split())


def test_cfg_prints_a_sweep(qbet):
    assert "reps: 1" in qbet("screen reps=1,2 -m --cfg job")


@pytest.mark.parametrize(
    ("line", "expected"),
    [("qbet scr", "screen"), ("qbet train top", "top_k="), ("qbet screen task=qm9_g", "qm9_graph")],
)
def test_completion(qbet, line, expected):
    call = f"COMP_LINE='{line}' COMP_POINT={len(line)} COMP_CWORD={line.count(' ')}; _qbet; echo ${{COMPREPLY[@]}}"
    assert subprocess.check_output(["bash", "-c", f"{qbet('completion')}\n{call}"], text=True).strip() == expected


def test_imports_run_one_way():
    order = [["commands"], ["study"], ["report"], ["screening", "training"], ["tasks"], ["models"], ["quantum"]]
    order += [["store", "complexity"], ["kernels"], ["config"], ["errors", "lazy"]]
    level = {name: i for i, names in enumerate(order) for name in names}
    for path in ROOT.glob("qbet_cli/*/**/*.py"):
        own = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            module = (
                node.module
                if isinstance(node, ast.ImportFrom)
                else node.names[0].name
                if isinstance(node, ast.Import)
                else ""
            )
            package, _, other = module.partition(".")
            other = other.partition(".")[0]
            assert package != "qbet_cli" or other == own or level[other] > level[own], f"{path} imports {module}"
            assert package != "hydra" or own == "study", path
