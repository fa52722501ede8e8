"""The stored form of each kind of result. A field that format 1 lacks has a default."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from qbet_cli.config.identity import Run, Screening
from qbet_cli.config.specs import Backend, InputSize
from qbet_cli.store.files import FORMAT

Facts = dict[str, Any]  # what a task needs to rebuild a trained model without the data
Metrics = dict[str, int | float]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class Record(Entry):
    """A file's contents. The store fills these three in."""

    format: int = FORMAT
    written: float = 0.0
    versions: dict[str, str] = {}


class Failure(Record):
    cause: str


class Check(Record):
    """A few numbers that the code gave when a result was made, and whether it still gives them."""

    edition: str  # of the code that was compared last
    witness: dict[str, list[float]] = {}
    files: dict[str, str] = {}  # digests of the user's files when the result was made
    outdated: str | None = None  # why
    runnable: bool = True  # the stored weights still give their outputs, even if training has changed


class ProbeRecord(Record):
    spec: Screening
    device: str


class CircuitScores(Entry):
    expressibility: float
    entanglement: float
    gradient_variance: float


class CircuitRecord(Record):
    scores: CircuitScores
    edition: str | None = None


class RidgeRecord(Record):
    value: float | None = None
    cause: str | None = None  # of its failure
    edition: str


class Scored(Entry):
    """One configuration in one sweep. docs/method.md defines the fields."""

    trials: int
    auc: float
    auc_se: float
    exp: float
    constant: float
    auc_nonconstant: float | None = None
    attention_params: int
    total_params: int
    circuits: int
    two_qubit_gates: int
    exp_trials: int
    requested_trials: int
    ties_leader: bool
    hybrid: bool | None = None
    expressibility: float | None = None
    entanglement: float | None = None
    gradient_variance: float | None = None
    ridge: float | None = None
    ridge_data: str | None = None  # the digest of the data that it was taken on


class SweepRecord(Record):
    id: str
    task: str
    kind: str
    options: dict[str, Any]  # the task's own
    data_path: str | None = None
    trials: int
    race: int | None = None
    name: str | None = None
    specs: list[Screening]
    device: str
    complete: bool = True
    scores: dict[str, Scored] = {}  # by id
    failures: dict[str, str] = {}
    edition: str | None = None  # of the code that scored it
    size: InputSize | None = None  # of a sample, which its costs on hardware are for

    @property
    def title(self) -> str:
        return self.name or self.id


class RunPlan(Record):
    """That a run was asked for, so that a mean can say how many of its seeds finished."""

    spec: Run
    data_path: str | None = None
    pilot: bool
    facts: Facts | None = None


class Pilot(Record):
    value: float  # of the metric that choices are made on
    seconds: float
    share: float  # of the schedule
    loss: float | None = None  # on validation
    plateau: bool | None = None  # it has learnt nothing yet that a trivial model does not know


class Hardware(Entry):
    """What one example costs on a device. Each measurement basis is a circuit."""

    qubits: int
    circuits: int
    two_qubit_gates: int


class RunResult(Record):
    spec: Run
    data_path: str | None = None
    facts: Facts
    parameters: int | None = None
    attention_params: int
    hybrid: bool | None = None
    seconds: float
    device: str
    metrics: Metrics
    tuned: str | None = None  # what a model that tunes itself settled on
    never_predicted: list[str] = []  # classes of the test set
    hardware: Hardware | None = None


class Picked(Entry):
    config: str
    role: str
    rank: int | None = None


class Picks(Record):
    sweep: str
    rank_by: str
    runs: list[str]
    picks: list[Picked]
    tuned: bool = False  # by `qbet select`, so each design has a learning rate of its own
    ridge: dict[str, float] = {}  # by config: scores that the sweep lacked
    ridge_data: str | None = None


class Round(Entry):
    share: float  # of the schedule
    values: dict[str, float]  # by config, best first; each at its best rate
    entrants: int | None = None


class Halving(Record):
    id: str
    keep: int
    budget: float | None = None  # Only format 1 has it.
    rounds: list[Round]
    kept: list[str]
    kept_runs: list[str]
    spent: dict[str, float]  # by config, in full runs
    entrants: list[str] = []  # the runs of the first round, in order

    def led_to(self, run: Run) -> bool:
        """Whether it is a pilot of a kept design. Tuning can finish another recipe than the one that was kept."""
        return run.id in self.kept_runs or (run.id in self.entrants and run.model.id in self.kept)


class Deviation(Entry):
    """A trained model on one backend, against exact simulation."""

    metric: float
    mean_absolute: float
    mean_squared: float


class DeviceJob(Record):
    """Written before a job is sent, and again with its id."""

    tag: str | None = None
    id: str | None = None
    device: str
    shots: int | None = None
    optimization_level: int | None = None
    layouts: list[list[int]]
    two_qubit_gates: list[int]
    failed: bool = False
    overran: bool | None = None  # it failed at its time limit
    instance: str | None = None  # its name
    instance_digest: str | None = None  # of IBM's id for it
    plan: str | None = None
    estimated_seconds: float | None = None  # on the QPU
    max_seconds: int | None = None


class EvaluationRecord(Record):
    id: str
    model: str  # the run's id
    label: str
    backend: Backend
    examples: int
    repeat: int
    metric: str  # its name
    circuits: int
    rows: dict[str, Deviation]  # for `exact`, `shots` and `backend`
    jobs: list[DeviceJob]

    def title(self, row: str) -> str:
        return {"exact": "exact simulation", "shots": "shot noise alone", "backend": self.backend.label}[row]


class FileList(Record):
    files: list[str]
