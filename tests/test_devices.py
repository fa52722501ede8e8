import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import qiskit_ibm_runtime
import torch
from helpers import point
from hypothesis import given
from hypothesis import strategies as st
from qiskit_ibm_runtime.exceptions import RuntimeJobFailureError

from qbet_cli.config.specs import Backend
from qbet_cli.models.transformer.circuits import attention_circuits
from qbet_cli.quantum.backends import ibm, runner_for
from qbet_cli.quantum.backends.native import Native

TOKEN = "a-token-that-must-stay-secret"
EVALUATE = "evaluate backend=ibm shots=16"


def result():
    (path,) = Path("outputs").glob("*/evaluate/*/result.json")
    return json.loads(path.read_text())


@pytest.fixture
def service(monkeypatch, qbet):
    """A stand-in for IBM's service: the library's own Sampler on a fake device, with jobs that outlive a command."""
    state = SimpleNamespace(jobs={}, tags={}, on_wait=None, on_send=None, executions=[])
    device = ibm.fake_device("manila")

    class Job:
        def __init__(self, local):
            self.local, self.job_id = local, local.job_id

        def status(self):
            return "ERROR" if isinstance(state.on_wait, RuntimeJobFailureError) else "QUEUED"

        def result(self):
            if state.on_wait:
                raise state.on_wait
            return self.local.result()

    class Sampler(qiskit_ibm_runtime.SamplerV2):
        def run(self, pubs, *, shots):
            assert all(
                device.target.instruction_supported(each.name, tuple(circuit.find_bit(q).index for q in each.qubits))
                for circuit, _ in pubs
                for each in circuit
            )
            state.executions.append(shots * sum(len(values) for _, values in pubs))
            job = Job(super().run(pubs, shots=shots))
            state.jobs[job.job_id()] = state.tags[self.options.environment.job_tags[0]] = job
            if state.on_send:
                raise state.on_send
            return job

    def sign_in():
        return SimpleNamespace(
            backend=lambda name: device,
            least_busy=lambda min_num_qubits: device,
            job=lambda job_id: state.jobs[job_id],
            jobs=lambda job_tags: [state.tags[tag] for tag in job_tags if tag in state.tags],
        )

    monkeypatch.setattr(qiskit_ibm_runtime, "SamplerV2", Sampler)
    monkeypatch.setattr(qiskit_ibm_runtime, "QiskitRuntimeService", sign_in)
    monkeypatch.setenv("QISKIT_IBM_TOKEN", TOKEN)
    monkeypatch.setattr("qbet_cli.tasks.xor.learner.EVALUATION_SIDE", 4)
    qbet("train task=xor dataset=A seeds=1")
    return state


def test_hardware_needs_a_yes(qbet, service, monkeypatch):
    assert "20 circuits x 16 shots = 320 shots" in qbet(f"{EVALUATE} dry_run=true confirm=true")
    assert "Agree with confirm=true" in qbet(EVALUATE, 1)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: "")
    qbet(EVALUATE, 1)
    assert not service.jobs
    monkeypatch.setattr("builtins.input", lambda prompt: "y")
    qbet(EVALUATE)
    assert service.executions == [320]


@pytest.mark.parametrize("moment", ["on_wait", "on_send"])
def test_a_rerun_collects_the_job_and_never_pays_twice(qbet, service, moment):
    setattr(service, moment, KeyboardInterrupt())
    output = qbet(f"{EVALUATE} confirm=true", 130)
    setattr(service, moment, None)
    output += qbet(EVALUATE) + qbet(EVALUATE)
    (job,) = result()["jobs"]
    assert [job["id"]] == list(service.jobs)
    assert (job["device"], job["optimization_level"], len(job["layouts"][0])) == ("fake_manila", 3, 2)
    assert (np.load(next(Path("outputs").rglob("counts-0.npz")))["0"].sum(1) == 16).all()
    qbet(f"{EVALUATE} repeat=1 confirm=true")
    assert len(service.jobs) == 2
    assert TOKEN not in output
    assert not any(TOKEN.encode() in path.read_bytes() for path in Path("outputs").rglob("*.*"))


def test_a_failed_job_is_sent_again_only_with_a_yes(qbet, service):
    service.on_wait = RuntimeJobFailureError("The device went down.")
    assert "The device went down" in qbet(f"{EVALUATE} confirm=true", 1)
    service.on_wait = None
    assert "Agree with confirm=true" in qbet(EVALUATE, 1)
    qbet(f"{EVALUATE} confirm=true")
    assert len(service.jobs) == 2


def test_work_is_split_at_the_limit(qbet, service, monkeypatch):
    monkeypatch.setattr(ibm, "MAX_EXECUTIONS", 8 * 400)
    qbet("evaluate backend=ibm shots=400 confirm=true")
    assert service.executions == [3200, 3200, 1600]
    assert result()["rows"]["backend"]["metric"] == 100


def test_a_failed_sign_in_repeats_no_credentials(qbet, service, monkeypatch):
    def refuse():
        raise ValueError(f"bad token {TOKEN}")

    monkeypatch.setattr(qiskit_ibm_runtime, "QiskitRuntimeService", refuse)
    output = qbet(f"{EVALUATE} confirm=true", 1)
    assert "save_account" in output
    assert TOKEN not in output


@given(st.integers(1, 5), st.integers(1, 40), st.integers(300_000, 1_000_000))
def test_splitting_covers_every_row_once(circuits, rows, shots):
    jobs = [[(i, row) for i, own in job for row in range(rows)[own]] for job in ibm.split(circuits, rows, shots)]
    assert [pair for job in jobs for pair in job] == list(np.ndindex(circuits, rows))
    assert max(map(len, jobs)) * shots <= 10_000_000


def test_a_fake_device_keeps_the_qubit_order():
    circuits = attention_circuits(point("qsam=v4 width=4 reps=1").model)
    torch.manual_seed(0)
    x, angles = torch.randn(1, 4, 4), [torch.randn(1, 8)] * 2
    device = runner_for(Backend(name="ibm_fake", device="FakeManilaV2", shots=2000, optimization_level=3))
    torch.testing.assert_close(
        device.run_rows(circuits, x, angles), Native().run_rows(circuits, x, angles), atol=0.17, rtol=0
    )


def test_a_transformer_runs_block_by_block_under_one_estimate(qbet):
    qbet("train width=4 reps=1 patches=4 epochs=1 seeds=1")
    assert "52 circuits x 1,024 shots" in qbet("evaluate backend=ibm_fake backend.device=fake_manila examples=2")
    rows, counts = result()["rows"], [np.load(path) for path in Path("outputs").rglob("counts-*.npz")]
    assert sum(len(each[name]) for each in counts for name in each if name != "format") == 52
    assert rows["exact"]["mean_absolute"] == 0
    assert all(0 < rows[name]["mean_absolute"] < 0.02 for name in ("shots", "backend"))
    assert "Choose from: fake_" in qbet("evaluate backend=ibm_fake backend.device=nope", 1)
    assert "has 1 qubits" in qbet("evaluate backend=ibm_fake backend.device=fake_armonk", 1)
