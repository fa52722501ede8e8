"""The backends. Each library is imported only when its backend is asked for."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.store.jobs import JobLog

if TYPE_CHECKING:
    from qbet_cli.quantum.backends.base import Runner

_NEEDS = {"pennylane": ("pennylane", "pennylane"), "aer": ("qiskit_aer", "qiskit")}
_NEEDS |= dict.fromkeys(("ibm_fake", "ibm"), ("qiskit_ibm_runtime", "qiskit"))


def check_installed(name: str) -> None:
    if name in _NEEDS and find_spec(_NEEDS[name][0]) is None:
        module, extra = _NEEDS[name]
        raise QbetError(f'This needs {module}. In the project\'s folder, run: pip install ".[{extra}]"')


def runner_for(spec: Backend, log: JobLog | None = None) -> Runner:
    """A simulator. `log` keeps a fake device's jobs and counts."""
    check_installed(spec.name)
    if spec.name == "native":
        from qbet_cli.quantum.backends.native import Native, NativeShots

        return NativeShots(spec.shots) if spec.shots else Native()
    if spec.name == "pennylane":
        from qbet_cli.quantum.backends.pennylane import PennyLane, PennyLaneShots

        return PennyLaneShots(spec.shots) if spec.shots else PennyLane()
    if spec.name == "aer":
        from qbet_cli.quantum.backends.aer import Aer

        return Aer(spec.shots)
    if spec.name == "ibm_fake":
        from qbet_cli.quantum.backends.ibm_fake import FakeDevice

        return FakeDevice(spec, log)
    raise QbetError("backend=ibm is only for qbet evaluate. Use backend=ibm_fake to simulate a device.")
