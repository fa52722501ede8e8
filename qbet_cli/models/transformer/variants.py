"""From a `qsam` variant and its overrides to the attention that it means."""

from functools import cache
from typing import Any, Literal

from pydantic import Field

from qbet_cli.config.folders import built_in_folder
from qbet_cli.config.groups import contents_of, group_option, part_of
from qbet_cli.config.limits import MAX_QUBITS
from qbet_cli.config.specs import Count, Part, Reps, Spec, Values, checked
from qbet_cli.errors import InvalidCombination, QbetError

QueryKey = Literal["z0", "z", "anticommuting", "paulis"]
Scores = Literal["dot", "gaussian"]


class Variant(Spec):
    """A file of the group `qsam`: built-in pieces, or a module of the user's own."""

    name: str
    encoding: str | None = None
    query_key: QueryKey | None = None
    scores: Scores | None = None
    measurements: list[str] = Field([], max_length=3)
    file: str | None = None
    function: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)


class Circuits(Spec):
    """What a quantum attention layer's three circuits are made of."""

    encoding: Part
    qubits: Count
    query_key: QueryKey
    measurement: Literal["probs", "paulis", "z"]
    ansatz: Part
    reps: Reps
    init: Part


@cache
def _built_in_variants() -> list[Variant]:
    return [Variant(**contents_of(path)) for path in built_in_folder().glob("qsam/*.yaml")]


@cache
def usual_encodings() -> dict[str | None, str | None]:
    return {variant.name: variant.encoding for variant in _built_in_variants()}


def _built_in_name(encoding: str | None, query_key: str | None, scores: str) -> str | None:
    """The built-in variant that is made of these pieces."""
    for variant in _built_in_variants():
        if (variant.encoding, variant.query_key, variant.scores) == (encoding, query_key, scores):
            return variant.name
    return None


def attention_fields(values: Values, width: int) -> Values:
    """The fields that say which attention the blocks have."""
    variant = checked(Variant, values["qsam"], "qsam.")
    if variant.file:
        module = part_of("qsam", variant.model_dump(include={"name", "file", "function", "options"}))
        return {"qsam": variant.name, "module": module}
    if variant.options or variant.function:
        raise InvalidCombination(f"qsam={variant.name} takes no options: only a module from a `file:` does.")
    if variant.encoding is None:
        scores = variant.scores or "dot"
        return {"qsam": _built_in_name(None, None, scores) or f"{variant.name}_{scores}", "scores": scores}
    if not (variant.query_key and variant.scores and variant.measurements):
        raise QbetError(f"qsam={variant.name} has an encoding, so it needs query_key, scores and measurements.")
    encoding = part_of("encoding", values["encoding"] or group_option("encoding", variant.encoding))
    pieces = {
        "encoding": encoding,
        "qubits": _qubits(encoding, width, values["qubits"]),
        "query_key": variant.query_key,
        "measurement": values["measurement"]["name"] if values["measurement"] else variant.measurements[0],
        "ansatz": part_of("ansatz", values["ansatz"]),
        "reps": values["reps"],
        "init": part_of("init", values["init"]),
    }
    circuits = checked(Circuits, pieces)
    _check_measurements(circuits, width)
    name = _built_in_name(encoding.name, variant.query_key, variant.scores) or variant.name
    return {"qsam": name, "scores": variant.scores} | circuits.fields()


def _qubits(encoding: Part, width: int, asked: int | None) -> int:
    fewest = max(1, (width - 1).bit_length())
    fixed = None if encoding.is_own else {"amplitude": fewest, "angle": width}.get(encoding.function)
    if fixed and asked and asked != fixed:
        raise InvalidCombination(
            f"encoding={encoding.name} at width={width} takes {fixed} qubits, not qubits={asked}. "
            "Change width, or use encoding=feature_map."
        )
    qubits = fixed or asked or fewest
    if qubits > MAX_QUBITS:
        raise InvalidCombination(
            f"encoding={encoding.name} at width={width} needs {qubits} qubits, and the limit is {MAX_QUBITS}. "
            f"Lower {'width' if fixed else 'qubits'}, or choose another encoding."
        )
    return qubits


def _check_measurements(circuits: Circuits, width: int) -> None:
    qubits = circuits.qubits
    strings = 3 * (2**qubits - 1)
    yields = {"probs": 2**qubits, "z": qubits, "paulis": min(width, strings)}
    if yields[circuits.measurement] != width:
        fitting = " or ".join(f"measurement={name}" for name, count in yields.items() if count == width)
        raise InvalidCombination(
            f"measurement={circuits.measurement} on {qubits} qubits gives {yields[circuits.measurement]} numbers, "
            f"but width={width} needs {width}. Use {fitting or 'more qubits'}, or another width."
        )
    if circuits.query_key == "paulis" and strings < width:
        raise InvalidCombination(f"{qubits} qubits have fewer than {width} strings. Use more qubits.")
