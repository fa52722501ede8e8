"""From what the code gives now to a result's mark: current, or outdated and why."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from qbet_cli.config.edition import edition
from qbet_cli.config.identity import Identity
from qbet_cli.config.plugins import file_digest
from qbet_cli.errors import DamagedError, MissingCodeError, cause_of
from qbet_cli.store.records import Check

Witness = dict[str, list[float]]
Finding = Literal["same", "unknown", "logits", "outputs", "steps"]  # the last three say what has moved

# Other hardware's rounding passes these. A few steps of training amplify it.
_TOLERANCES: dict[Finding, float] = {"logits": 1e-4, "outputs": 1e-4, "steps": 1e-3}
_CAUSES = {
    "logits": "the code now gives other logits for its trials",
    "outputs": "the code now gives other outputs for its weights",
    "steps": "the code now trains it differently",
}
_UNCHECKED = "a file of its parts has changed, and it cannot be checked"


class Evidence(NamedTuple):
    witness: Callable[[], Witness]
    from_the_result: Callable[[], Finding]  # for a result that was stored without a witness
    witness_afresh: Callable[[], Witness] | None = None  # if `witness` reuses numbers


def finding(agrees: bool | None, otherwise: Finding) -> Finding:
    return "unknown" if agrees is None else "same" if agrees else otherwise


def files_of(spec: Identity) -> dict[str, str]:
    return {part.file: file_digest(part.file) for part in spec.model.parts.values() if part.file}


def _compared(then: Witness, now: Witness) -> Finding:
    for name, tolerance in _TOLERANCES.items():
        if name in then and name in now:
            old, new = np.array(then[name]), np.array(now[name])
            if old.shape != new.shape or not np.allclose(new, old, tolerance, tolerance, equal_nan=True):
                return name
    return "same"


def _found(spec: Identity, check: Check, evidence: Evidence) -> Finding:
    if not check.witness:
        return evidence.from_the_result()
    now = evidence.witness()
    found = _compared(check.witness, now)
    if found != "same" and spec.model.has_own_code:
        again = (evidence.witness_afresh or evidence.witness)()
        if _compared(now, again) != "same":  # It draws from a generator that qbet cannot seed.
            return "unknown"
    return found


def judged(spec: Identity, old: Check | None, evidence: Evidence) -> Check | None:
    """The new mark, or None to leave things as they are. A witness is never replaced, so it cannot drift."""
    stored_files = {part.file: part.digest for part in spec.model.parts.values() if part.file and part.digest}
    check = old or Check(edition="", files=stored_files)

    def marked(outdated: str | None, runnable: bool, witness: Witness = check.witness) -> Check:
        update = {"edition": edition(), "outdated": outdated, "runnable": runnable, "witness": witness}
        return check.model_copy(update=update)

    try:
        found = _found(spec, check, evidence)
        if found == "same":
            return marked(None, True, check.witness or evidence.witness())
    except MissingCodeError, DamagedError, OSError:
        raise
    except Exception as error:
        return marked(f"the code no longer runs it ({cause_of(error)})", False)
    if found != "unknown":
        return marked(_CAUSES[found], found == "steps")
    if check.files and check.files != files_of(spec):
        return marked(_UNCHECKED, False)
    return marked(None, True) if check.outdated == _UNCHECKED else None
