"""From composed values to a model: which combinations are valid, and which are the same."""

from functools import cache
from typing import Any

import yaml
from omegaconf import OmegaConf
from pydantic import Field

from qbet_cli.config.folders import built_in_folder, options_of
from qbet_cli.config.limits import MAX_QUBITS
from qbet_cli.config.plugins import file_digest
from qbet_cli.config.settings import checked
from qbet_cli.config.specs import TRANSFORMERS, Backend, Model, Part, Probe, Spec
from qbet_cli.errors import QbetError

Values = dict[str, Any]

DESIGN_GROUPS = ("qsam", "encoding", "measurement", "ansatz", "init")
MODEL_KEYS = (*DESIGN_GROUPS, "architecture", "width", "depth", "ffn_ratio", "reps", "qubits", "activation", "init_std")
DEVICE_SHOTS = 1024


class InvalidCombination(QbetError):
    """Values that are each fine but do not fit together. A sweep skips them."""


class Variant(Spec):
    name: str
    encoding: str | None = None
    query_key: str | None = None
    scores: str | None = None
    measurements: list[str] = Field([], max_length=3)
    # For a module of the user's own:
    file: str | None = None
    function: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)


@cache
def _parsed(text: str) -> Any:
    """By OmegaConf, which reads 1e-3 as a number, as PyYAML does not."""

    return OmegaConf.to_container(OmegaConf.create(text))


def group_option(group: str, name: object) -> Values:
    """The contents of one file of a config group. Its `name` is the file's, unless it says otherwise."""
    options = options_of(group)
    if name not in options:
        raise QbetError(f"There is no {group}={name}. Choose from: {', '.join(options)}.")
    try:
        return {"name": name, **_parsed(options[name].read_text("utf-8-sig"))}
    except (yaml.YAMLError, TypeError, UnicodeDecodeError) as error:
        raise QbetError(f"{options[name]} is not a YAML mapping: {error}") from error


def _part(group: str, values: Values) -> Part:
    part = checked(Part, values, f"{group}.")
    return part.but(digest=file_digest(part.file)) if part.file else part


@cache
def _built_in_variants() -> dict[tuple[Any, ...], str]:
    rows = (group_option("qsam", path.stem) for path in built_in_folder().glob("qsam/*.yaml"))
    return {(row.get("encoding"), row.get("query_key"), row["scores"]): row["name"] for row in rows}


def _qubits(encoding: Part, width: int, asked: int | None) -> int:
    fewest = max(1, (width - 1).bit_length())
    fixed = {} if encoding.file else {"amplitude": fewest, "angle": width}
    qubits = fixed.get(encoding.function, asked or fewest)
    if qubits > MAX_QUBITS:
        raise InvalidCombination(
            f"encoding={encoding.name} at width={width} needs {qubits} qubits, and the limit is {MAX_QUBITS}. "
            f"Lower {'width' if encoding.function in fixed else 'qubits'}, or choose another encoding."
        )
    return qubits


def _check_measurements(model: Model) -> None:
    assert model.qubits and model.width
    strings = 3 * (2**model.qubits - 1)
    yields = {"probs": 2**model.qubits, "z": model.qubits, "paulis": min(model.width, strings)}
    fitting = " or ".join(f"measurement={name}" for name, count in yields.items() if count == model.width)
    if (count := yields[str(model.measurement)]) != model.width:
        raise InvalidCombination(
            f"measurement={model.measurement} on {model.qubits} qubits gives {count} numbers, but "
            f"width={model.width} needs {model.width}. Use {fitting or 'more qubits'}, or another width."
        )
    if model.query_key == "paulis" and strings < model.width:
        raise InvalidCombination(f"{model.qubits} qubits have fewer than {model.width} strings. Use more qubits.")


def _attention(values: Values, shell: Model) -> Values:
    variant = checked(Variant, values["qsam"], "qsam.")
    if variant.file:
        own = variant.model_dump(include={"name", "file", "function", "options"})
        return {"qsam": variant.name, "module": _part("qsam", own)}
    named = _built_in_variants()
    if variant.encoding is None:
        scores = variant.scores or "dot"
        return {"qsam": named.get((None, None, scores), f"{variant.name}_{scores}"), "scores": scores}
    if not (variant.query_key and variant.scores and variant.measurements):
        raise QbetError(f"qsam={variant.name} has an encoding, so it needs query_key, scores and measurements.")
    encoding = _part("encoding", values.get("encoding") or group_option("encoding", variant.encoding))
    assert shell.width
    return {
        "qsam": named.get((encoding.name, variant.query_key, variant.scores), variant.name),
        "encoding": encoding,
        "qubits": _qubits(encoding, shell.width, shell.qubits),
        "query_key": variant.query_key,
        "scores": variant.scores,
        "measurement": (values.get("measurement") or {"name": variant.measurements[0]})["name"],
        "ansatz": _part("ansatz", values["ansatz"]),
        "reps": shell.reps,
        "init": _part("init", values["init"]),
    }


def model_of(values: Values) -> Model:
    """Settings that do not apply to the model are checked and then dropped, so equal models are equal."""
    numbers = {key: values[key] for key in MODEL_KEYS if key not in DESIGN_GROUPS}
    shell = checked(Model, numbers | {"architecture": values["architecture"]["name"]})
    needed = {"logistic": ["init_std"], "mlp": ["width", "activation", "init_std"], "vqc": ["depth"]}
    fields = {key: getattr(shell, key) for key in needed.get(shell.architecture, ["width", "depth", "ffn_ratio"])}
    if unset := [key for key, value in fields.items() if value is None] + ["reps"] * (shell.reps is None):
        raise QbetError(f"{unset[0]}=null: it needs a value.")
    if shell.architecture in TRANSFORMERS:
        fields |= _attention(values, shell)
    elif shell.architecture == "vqc":
        fields |= {"qubits": 2, "init": _part("init", values["init"])}
    model = checked(Model, fields | {"architecture": shell.architecture})
    if model.measurement:
        _check_measurements(model)
    return model


def baseline_of(model: Model) -> Model:
    """The classical transformer of the same size."""
    return Model(
        **model.model_dump(include={"architecture", "width", "depth", "ffn_ratio"}), qsam="classical", scores="dot"
    )


def probe_of(values: Values, model: Model) -> Probe:
    probe = checked(Probe, values["probe"] | {"n_bits": values["n_bits"]}, "probe.")
    if model.architecture not in TRANSFORMERS:
        if probe.n_bits != 2:
            raise InvalidCombination(f"architecture={model.architecture} has two inputs. Use n_bits=2.")
        return probe.but(readout=None, input=None)
    if probe.readout is None or probe.input is None:
        raise QbetError("probe.readout and probe.input need values.")
    if probe.readout == "class" and model.architecture != "encoder":
        raise InvalidCombination("Only the encoder has a class token. Use probe.readout=last, mean or flatten.")
    if probe.input == "single" and model.architecture != "encoder":  # One token: every readout reads it.
        return probe.but(readout="last" if model.architecture == "decoder" else "flatten")
    return probe.but(values=(0.0, 1.0)) if model.architecture == "decoder" else probe


def backend_of(values: Values) -> Backend:
    backend = checked(Backend, values["backend"] | {"shots": values["shots"]}, "backend.")
    return backend.but(shots=backend.shots or DEVICE_SHOTS) if backend.name.startswith("ibm") else backend
