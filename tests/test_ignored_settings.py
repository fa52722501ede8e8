"""A setting either works, or is refused in a few words that say the right way."""

import errno
import os
import sys
from pathlib import Path
from unittest import mock

import pytest
from helpers import table, write_molecules
from studies import (
    BRIEF,
    TINY,
    write_files,
)

SCREEN = f"screen {TINY} trials=4"
GLOBAL = "# @package _global_\n"
MINE = "configs/experiment/mine.yaml"


def refusal(qbet, line):
    output = qbet(line, 1)
    assert output.startswith("error: ")
    assert len(output.splitlines()) == 1
    assert not list(Path().rglob("*.csv"))
    return output


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("qubits=3", "takes 2 qubits, not qubits=3. Change width, or use encoding=feature_map"),
        ("qubits=3 qsam=classical,v1 -m", "takes 2 qubits, not qubits=3"),
        ("hydra.run.dir=elsewhere", "does not use hydra.run.dir. Use output_dir="),
        ("hydra.sweep.dir=elsewhere", "does not use hydra.sweep.dir. Use output_dir="),
        ("hydra.mode=MULTIRUN", "does not use hydra.mode. Use -m"),
        ("+hydra.sweeper.params.reps=1 -m", "Use overrides such as reps=1"),
        ("-cn mine", "-cn. Use experiment=NAME"),
        ("threads=1000", "threads=1000: it should be less than or equal to 512"),
        ("init=normal init.options.std=-1", "std=-1: a standard deviation cannot be negative"),
    ],
)
def test_an_override_is_refused(qbet, line, advice):
    assert advice in refusal(qbet, f"{SCREEN} {line}")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (GLOBAL + "hydra: {run: {dir: elsewhere}}", "Use output_dir="),
        (GLOBAL + "hydra: {run: {dir: 'outputs/${now:%Y}'}}", "Use output_dir="),
        (GLOBAL + "hydra: {sweep: {dir: elsewhere}}", "Use output_dir="),
        (GLOBAL + "hydra: {mode: MULTIRUN}", "`multirun: true`"),
        (GLOBAL + "hydra: {sweeper: {params: {reps: '1,2'}}}", "`space:`"),
        (GLOBAL + "task: xor", "override /task: xor"),
        ("reps: 1", "needs `# @package _global_`"),
    ],
    ids=["run", "run by date", "sweep", "mode", "sweeper", "task", "no package"],
)
def test_an_experiment_is_refused(qbet, text, advice):
    write_files({MINE: text})
    assert advice in refusal(qbet, f"{SCREEN} experiment=mine")


@pytest.mark.parametrize(
    ("file", "text", "line"),
    [
        ("qsam/v1", "scores: dot", ""),
        ("init/normal", "function: normal\noptions: {std: 9}", "init=normal"),
        ("encoding/amplitude", "function: angle", ""),
        ("task/digits", GLOBAL + "epochs: 1", ""),
        ("experiment/debug", GLOBAL + "reps: 1", "experiment=debug"),
    ],
    ids=["a default", "a choice", "a variant's encoding", "a task", "an experiment"],
)
def test_a_users_file_with_a_built_in_name_is_refused(qbet, file, text, line):
    write_files({f"configs/{file}.yaml": text})
    assert f"{file}.yaml has the name of a built-in choice" in refusal(qbet, f"{SCREEN} {line}")


@pytest.mark.parametrize(("value", "cause"), [("'${'", "mine.yaml"), ("'${nothing}'", "nothing")])
def test_a_broken_interpolation_in_a_part_is_refused(qbet, value, cause):
    write_files({"configs/init/mine.yaml": f"function: normal\noptions: {{std: {value}}}"})
    assert cause in refusal(qbet, f"{SCREEN} init=mine")


def test_an_architecture_without_a_name_is_refused(qbet):
    write_files({"configs/architecture/mine.yaml": GLOBAL + "width: 4\ndepth: 1\nprobe: {readout: class}"})
    output = refusal(qbet, "screen trials=4 architecture=mine")
    assert "architecture=mine does not say what it is" in output
    assert "encoder" in output


def test_a_task_without_its_entry_is_refused(qbet):
    write_files({"configs/task/mine.yaml": GLOBAL + "epochs: 1"})
    assert "task" in refusal(qbet, "screen trials=4 task=mine")


def test_the_last_seed_must_fit(qbet):
    assert "Lower seed" in refusal(qbet, f"train {TINY} {BRIEF} seed=4294967295 seeds=2")


def test_an_experiment_can_name_a_variant(qbet):
    write_files({MINE: GLOBAL + "qsam: v3"})
    qbet(f"{SCREEN} experiment=mine")
    assert table("screen").qsam.tolist() == ["v3"]


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_paths_are_taken_as_typed(qbet, launcher):
    write_molecules("${seed}.smi")
    write_files({"${width}/experiment/few.yaml": GLOBAL + "samples: 8"})
    paths = "data=${seed}.smi output_dir=${task.name}/${oc.env:HOME} --config-dir ${width}"
    qbet(f"train task=qm9_smiles {TINY} {BRIEF} experiment=few {paths} hydra/launcher={launcher} workers=1")
    assert table("train", "qm9_smiles", "${task.name}/${oc.env:HOME}").status.tolist() == ["done"]
    qbet(f"export out=${{lr}} {paths}")
    assert sorted(os.listdir()) == ["${lr}", "${seed}.smi", "${task.name}", "${width}", "cache"]
    assert os.listdir("${task.name}") == ["${oc.env:HOME}"]


def test_a_closed_standard_output_stops_nothing(qbet):
    with mock.patch.object(sys, "stdout", None):  # This is how Python starts after `>&-`.
        assert qbet(SCREEN) == ""
    assert len(table("screen")) == 1


def test_a_reader_that_leaves_ends_the_command_quietly(qbet):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, mock.patch.object(sys, "stdout", pipe):
        assert qbet(SCREEN, 141) == ""


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS], ids=["no permission", "read-only disk"])
def test_a_read_only_folder_is_not_advised_to_rerun(qbet, code):
    def refuse(path, *arguments, **options):
        raise OSError(code, os.strerror(code), str(path))

    with mock.patch.object(Path, "mkdir", refuse):
        last = qbet(SCREEN, 1).splitlines()[-1]
    assert "output_dir=" in last
    assert "again" not in last
