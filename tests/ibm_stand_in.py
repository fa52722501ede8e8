"""IBM's servers, in memory. It answers the HTTP requests of the real client library, and opens no socket."""

import base64
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import requests
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

KEY = "a-key-that-must-stay-secret"
ACCOUNT = "account-number-0815"
SNAPSHOT = Path(FakeManilaV2.dirname)  # Every device here has its five qubits.


@dataclass
class Instance:
    name: str
    plan: str
    pricing: str
    queues: dict[str, int]  # by device
    region: str = "us-east"

    @property
    def crn(self):
        return f"crn:v1:bluemix:public:quantum-computing:{self.region}:a/{ACCOUNT}:{self.name}::"


@dataclass
class Job:
    id: str
    instance: str
    request: dict
    states: list[dict]  # that it goes through, one for each look. The last one stays.

    def described(self):
        program = {"id": self.request["program_id"]}
        return {"id": self.id, "backend": self.request["backend"], "tags": self.request["tags"], "program": program}

    def program(self):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS["v2.0"]
        return converter.decoder(converter.model.model_validate(self.request["params"]))[0]

    def executions(self):
        program = self.program()
        return program.shots * sum(len(item.circuit_arguments) for item in program.items)

    def result(self):
        """Without noise."""
        program, items = self.program(), []
        for item in program.items:
            (found,) = SamplerV2(seed=7).run([(item.circuit, item.circuit_arguments)], shots=program.shots).result()
            tensors = {}
            for register, bits in found.data.items():
                tensors[register] = CompressedTensorModel.from_numpy(bits.to_bool_array(order="little"))
            items.append({"results": tensors, "metadata": {}})
        sent = self.request["params"]["quantum_program"]
        echoed = {name: sent[name] for name in ("passthrough_data", "semantic_role")}
        return schema.QuantumProgramResultModel(data=items, metadata={"chunk_timing": []}, **echoed).model_dump_json()


def _access_token():
    parts = [{"alg": "RS256"}, {"iat": int(time.time()), "exp": int(time.time()) + 3600}, "signature"]
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


@dataclass
class Cloud:
    instances: list[Instance]
    jobs: list[Job] = field(default_factory=list)
    states: list[dict] = field(default_factory=lambda: [{"status": "Completed"}])  # of each new job
    copies: int = 1  # of each job that is sent
    instead: dict = field(default_factory=dict)  # for a route: an error to raise, or a status and a body
    after_accepting: BaseException | None = None  # raised in place of the reply to a new job

    def send(self, request, **options):
        url, crn = urlsplit(request.url), request.headers.get("Service-CRN")
        route, name = self._route(request.method, url.path)
        answer = self.instead.get(route)
        if isinstance(answer, BaseException):
            raise answer
        instance = next((each for each in self.instances if each.crn == crn), None)
        status, body = answer or getattr(self, f"_{route}")(instance, name, request)
        response = requests.Response()
        response.status_code, response.url, response.request = status, request.url, request
        response.headers["Content-Type"] = "application/json"
        response._content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return response

    @staticmethod
    def _route(method, path):
        match method, path.removeprefix("/api").removeprefix("/v1").strip("/").split("/"):
            case "POST", ["identity", "token"]:
                return "token", None
            case "POST", [*_, "resources", "search"]:
                return "instances", None
            case "GET", ["backends"]:
                return "devices", None
            case "GET", ["instances", "usage"]:
                return "usage", None
            case _, ["jobs"]:
                return "submit" if method == "POST" else "search", None
            case "GET", ["jobs", name]:
                return "job", name
            case _, ["jobs" | "backends", name, part]:
                return part, name
            case "GET", [name]:
                return "plan", name
        raise AssertionError(f"The stand-in does not know {method} {path}.")

    def _token(self, instance, name, request):
        return 200, {"access_token": _access_token(), "refresh_token": "", "expires_in": 3600}

    def _instances(self, instance, name, request):
        shared = {"tags": [], "doc": {"extensions": {"allocated": True}}}
        own = [{"crn": each.crn, "name": each.name, "service_plan_unique_id": each.name} for each in self.instances]
        return 200, {"items": [shared | each for each in own]}

    def _plan(self, instance, name, request):
        (instance,) = (each for each in self.instances if each.name == name)
        names = {"en": {"display_name": instance.plan}}
        return 200, {"overview_ui": names, "metadata": {"pricing": {"type": instance.pricing}}}

    def _devices(self, instance, name, request):
        shared = {"qubits": 5, "status": {"name": "online"}}
        return 200, {"devices": [shared | {"name": each, "queue_length": n} for each, n in instance.queues.items()]}

    def _configuration(self, instance, name, request):
        return 200, json.loads((SNAPSHOT / "conf_manila.json").read_text()) | {"backend_name": name}

    def _properties(self, instance, name, request):
        return 200, (SNAPSHOT / "props_manila.json").read_text()

    def _status(self, instance, name, request):
        return 200, {"state": True, "status": "active", "length_queue": instance.queues[name]}

    def _usage(self, instance, name, request):
        return 200, {}

    def _submit(self, instance, name, request):
        for _ in range(self.copies):
            self.jobs.append(Job(f"d{len(self.jobs)}q", instance.name, json.loads(request.body), list(self.states)))
        if self.after_accepting:
            raise self.after_accepting
        return 200, self.jobs[-1].described()

    def _search(self, instance, name, request):
        tags = parse_qs(urlsplit(request.url).query)["tags"]
        found = [job for job in self.jobs if job.instance == instance.name and job.request["tags"] == tags]
        return 200, {"jobs": [job.described() for job in found], "count": len(found)}

    def _own(self, instance, name):
        return next((job for job in self.jobs if (job.instance, job.id) == (instance.name, name)), None)

    def _job(self, instance, name, request):
        job = self._own(instance, name)
        if job is None:
            return 404, {"errors": [{"message": "Job not found."}]}
        state = job.states.pop(0) if len(job.states) > 1 else job.states[0]
        return 200, job.described() | {"state": state}

    def _results(self, instance, name, request):
        job = self._own(instance, name)
        return 200, job.result() if job.states[-1]["status"] == "Completed" else ""

    def _cancel(self, instance, name, request):
        self._own(instance, name).states = [{"status": "Cancelled"}]
        return 204, ""
