"""backend=ibm: the real client library, against a stand-in for its HTTP layer."""

import json
import shutil
import socket
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import requests
from ibm_stand_in import ACCOUNT, KEY, Cloud, Instance
from qiskit_ibm_runtime import QiskitRuntimeService
from studies import edited_source

from qbet_cli.commands.main import main
from qbet_cli.config.specs import digest
from qbet_cli.quantum.backends.native import Native
from qbet_cli.store.files import read_record, write_record

ASK = "evaluate task=xor backend=ibm shots=16"
YES = f"{ASK} confirm=true"
RERUN = "same command again"
LOST = requests.ConnectionError("Connection reset by peer")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert main(["train", "task=xor", "dataset=A", "seeds=1", f"output_dir={folder}"]) == 0
    return folder


@pytest.fixture
def cloud(monkeypatch, tmp_path, trained):
    """An account whose paid instance has the shortest queue."""

    def refuse(*arguments, **options):
        pytest.fail("A socket was asked for.")

    free = Instance("home", "Open", "free", {"ibm_slow": 90, "ibm_quick": 20})
    cloud = Cloud([free, Instance("lab", "Pay-As-You-Go", "paygo", {"ibm_quick": 20, "ibm_dear": 0})])
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", lambda _, request, **options: cloud.send(request))
    saved = str(tmp_path / "account.json")
    monkeypatch.setattr("qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE", saved)
    for name in ("QISKIT_IBM_INSTANCE", "QISKIT_IBM_URL", "QISKIT_IBM_CHANNEL", "IAM_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("QISKIT_IBM_TOKEN", KEY)
    monkeypatch.setenv("USAGE_DATA_OPT_OUT", "True")  # Otherwise each request reads the whole call stack.
    monkeypatch.setattr("qbet_cli.quantum.backends.ibm_jobs.POLL_SECONDS", 0)
    monkeypatch.setattr("qbet_cli.tasks.xor.learner.EVALUATION_SIDE", 4)
    shutil.copytree(trained, "outputs")
    return cloud


def stored(name):
    (path,) = Path("outputs").glob(f"xor/evaluate/*/{name}")
    return path


def places(cloud):
    return [(job.instance, job.request["backend"]) for job in cloud.jobs]


def test_the_question_names_where_the_job_then_goes(qbet, cloud, monkeypatch):
    planned = qbet(f"{YES} dry_run=true")
    assert "20 circuits x 16 shots = 320 shots in all. That is 1 job, and about 2 s of QPU time" in planned
    assert "Agree with confirm=true" in qbet(ASK, 1)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: "")
    qbet(ASK, 1)
    assert not cloud.jobs
    assert not list(Path("outputs").glob("xor/evaluate/*"))

    def agree(prompt):
        assert "2 s of ibm_quick on the free instance home" in prompt
        cloud.instances[0].queues["ibm_slow"] = 0  # The queues move while the user thinks.
        return "y"

    monkeypatch.setattr("builtins.input", agree)
    cloud.states = [{"status": status} for status in ("Queued", "Queued", "Running", "Completed")]
    output = qbet(ASK)
    assert "(open plan). About 2 s of QPU time, and at most 37 s" in output
    assert [output.count(f"Job d0q on ibm_quick: {state}") for state in ("queued", "running", "done")] == [1, 1, 1]
    assert places(cloud) == [("home", "ibm_quick")]
    assert cloud.jobs[0].request["cost"] == 37
    assert (np.load(stored("counts-0.npz"))["0"].sum(1) == 16).all()


def test_a_paid_instance_must_be_named(qbet, cloud, monkeypatch):
    assert "name it in QISKIT_IBM_INSTANCE: lab" in qbet(f"{YES} backend.device=ibm_dear", 1)
    cloud.instances[0].pricing = "unknown"
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", "auto")
    assert "no free instance" in qbet(YES, 1)
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", "lob")
    assert "no instance that fits" in qbet(YES, 1)
    assert not cloud.jobs
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", "lab")
    assert "on the paid instance lab (pay-as-you-go plan)" in qbet(YES)
    assert places(cloud) == [("lab", "ibm_dear")]


@pytest.mark.parametrize(("saved", "used"), [({"instance": "lab"}, "lab"), ({"region": "eu-de"}, "abroad")])
def test_a_saved_account_is_followed(qbet, cloud, monkeypatch, saved, used):
    cloud.instances.append(Instance("abroad", "Open", "free", {"ibm_far": 99}, "eu-de"))
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    QiskitRuntimeService.save_account(token=KEY, **saved)
    qbet(YES)
    assert [job.instance for job in cloud.jobs] == [used]


@pytest.mark.parametrize(("fault", "status"), [(LOST, 1), (KeyboardInterrupt(), 130)])
def test_a_lost_reply_never_pays_twice(qbet, cloud, monkeypatch, fault, status):
    cloud.after_accepting = fault
    assert RERUN in qbet(YES, status)
    record = read_record(stored("job-0.json"))
    assert [record.get(key) for key in ("id", "instance", "plan", "device")] == [None, "home", "open", "ibm_quick"]
    cloud.after_accepting, cloud.instead = None, {"search": LOST}
    assert RERUN in qbet(YES, 1)  # A search that fails does not show that no job arrived.
    cloud.instead = {}
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", "lab")
    qbet(ASK)
    assert "Stored" in qbet(ASK)
    assert [job["id"] for job in read_record(stored("result.json"))["jobs"]] == [job.id for job in cloud.jobs]
    qbet(f"{YES} repeat=1")
    assert len(cloud.jobs) == 2


def test_a_job_is_kept_while_its_run_is_outdated(qbet, cloud):
    shutil.rmtree("outputs")  # Its witness is of the full grid, which `cloud` has made smaller.
    qbet("train task=xor dataset=A seeds=1")
    cloud.after_accepting = LOST
    qbet(YES, 1)
    cloud.after_accepting = None
    usual = Native.run_rows

    def halved(*arguments):
        return [measured / 2 for measured in usual(*arguments)]

    with edited_source("simulator"), mock.patch.object(Native, "run_rows", halved):
        assert "undo the edit" in qbet(YES, 1)
    qbet(ASK)
    assert [job["id"] for job in read_record(stored("result.json"))["jobs"]] == ["d0q"]
    assert len(cloud.jobs) == 1


def test_a_job_that_never_arrived_needs_a_new_yes(qbet, cloud):
    cloud.instead = {"submit": LOST}
    qbet(YES, 1)
    cloud.instead = {}
    assert "Agree with confirm=true" in qbet(ASK, 1)
    qbet(YES)
    assert len(cloud.jobs) == 1


def test_the_copies_of_a_retried_request_are_cancelled(qbet, cloud):
    cloud.copies = 2
    assert "Cancelled job d0q, a copy of job d1q" in qbet(YES)
    assert [job.states[0]["status"] for job in cloud.jobs] == ["Cancelled", "Completed"]


@pytest.mark.parametrize("known", [["tag"], ["tag", "id"]])
def test_a_job_of_the_released_version_is_found_in_any_instance(qbet, cloud, monkeypatch, known):
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", "lab")
    cloud.instead = {"job": KeyboardInterrupt()}
    qbet(YES, 130)
    path = stored("job-0.json")
    (model,) = Path("outputs/xor/train").iterdir()
    backend = {"name": "ibm", "shots": 16, "optimization_level": 3}
    assert path.parent.name == digest({"model": model.name, "backend": backend, "examples": 8, "repeat": 0})
    record = read_record(path)
    released = {key: record[key] for key in [*known, "device", "shots", "layouts", "two_qubit_gates"]} | {"format": 1}
    path.write_text(json.dumps(released | {"checksum": digest(released)}))
    monkeypatch.delenv("QISKIT_IBM_INSTANCE")
    cloud.instead = {}
    del cloud.instances[1].queues["ibm_dear"]  # Its device has retired since.
    qbet(YES)
    assert places(cloud) == [("lab", "ibm_dear")]


def test_split_work_stays_on_its_device_and_pays_only_for_the_rest(qbet, cloud, monkeypatch):
    monkeypatch.setattr("qbet_cli.quantum.backends.ibm_plan.MAX_EXECUTIONS", 8 * 400)
    line = "evaluate task=xor backend=ibm shots=400 confirm=true"
    cloud.after_accepting = LOST
    assert "To send: 3 jobs to ibm_quick" in qbet(line, 1)
    cloud.after_accepting, cloud.instances[0].queues["ibm_slow"] = None, 0
    assert "To send: 2 jobs to ibm_quick" in qbet(line)
    assert [job.executions() for job in cloud.jobs] == [3200, 3200, 1600]
    assert read_record(stored("result.json"))["rows"]["backend"]["metric"] == 100


@pytest.mark.parametrize(
    ("state", "words", "limit"),
    [
        ({"status": "Failed", "reason": "The fridge is warm"}, "The fridge is warm", 37),
        ({"status": "Cancelled"}, "was cancelled", 37),
        ({"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305}, "twice the time limit", 74),
    ],
)
def test_a_failed_job_is_sent_again_only_with_a_yes(qbet, cloud, state, words, limit):
    cloud.states = [state]
    assert words in qbet(YES, 1)
    cloud.states = [{"status": "Completed"}]
    assert f"at most {limit} s.\nerror: No new job was sent" in qbet(ASK, 1)
    qbet(YES)
    assert [job.request["cost"] for job in cloud.jobs] == [37, limit]


@pytest.mark.parametrize(
    ("instead", "words"),
    [
        ({"results": (200, "")}, "is empty"),
        ({"results": (200, "<html>Sorry</html>")}, "is unreadable"),
        ({"results": (200, {"data": []})}, "is unreadable"),
        ({"results": (410, "")}, "has deleted job d0q"),
        ({"job": (404, "")}, "deleted"),
    ],
)
def test_a_lost_result_gets_advice_that_works(qbet, cloud, instead, words):
    cloud.instead = instead
    for output in (qbet(YES, 1), qbet(YES, 1)):
        assert words in output
        assert f"delete {stored('job-0.json').absolute()}" in output
        assert RERUN not in output
    assert len(cloud.jobs) == 1
    cloud.instead = {}
    stored("job-0.json").unlink()
    qbet(YES)
    assert len(cloud.jobs) == 2


def test_a_job_that_cannot_be_looked_for_is_not_sent_again(qbet, cloud):
    cloud.after_accepting = LOST
    qbet(YES, 1)
    path = stored("job-0.json")
    write_record(path, read_record(path) | {"instance_digest": "of another account"})
    assert "Sign in to the account that sent it" in qbet(YES, 1)
    path.write_text("{")
    assert "may already be paid for" in qbet(YES, 1)
    assert len(cloud.jobs) == 1


def test_a_retired_device_is_told_from_a_silent_service(qbet, cloud):
    output = qbet(f"{YES} backend.device=ibm_gone", 1)
    assert "may be retired. Set backend.device to one of: ibm_quick, ibm_slow" in output
    assert RERUN not in output
    cloud.instead = {"devices": LOST}
    assert "Check the connection" in qbet(f"{YES} backend.device=ibm_quick", 1)


@pytest.mark.parametrize(
    ("route", "status", "advice"),
    [("token", 400, "save_account"), ("submit", 401, "save_account"), ("submit", 403, "plan"), ("job", 429, RERUN)],
)
def test_errors_advise_by_their_kind_and_repeat_no_credentials(qbet, cloud, route, status, advice):
    cloud.instead = {route: (status, {"errorMessage": f"Not for {KEY} on {cloud.instances[0].crn}"})}
    output = qbet(YES, 1)
    assert advice in output
    assert (RERUN in output) == (advice == RERUN)
    cloud.instead = {}
    output += qbet(YES)
    written = b"".join(path.read_bytes() for path in Path("outputs").rglob("*.*"))
    for secret in (KEY, ACCOUNT):
        assert secret not in output
        assert secret.encode() not in written
