"""A circuit diagram."""

from typing import Any

from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from qbet_cli.quantum.sketch import Sketch, SketchedGate
from qbet_cli.tasks.exhibits import literal, panels

_FILLS = {"input": "#F6CB9F", "product": "#F6CB9F", "angle": "#B5DAF0", "fixed": "white"}
_OUTLINE: dict[str, Any] = {"edgecolors": "black", "linewidths": 0.5}
_MOST_COLUMNS, _INCH = 40, 0.27  # the latter for a column, and for a wire


def _in_columns(sketch: Sketch) -> list[tuple[int, SketchedGate]]:
    """Each gate as far to the left as the wires that it crosses allow, while there is room."""
    free, placed = [0] * sketch.qubits, []
    for gate in sketch.gates:
        crossed = range(min(gate.wires), max(gate.wires) + 1)
        column = max(free[wire] for wire in crossed)
        if column >= _MOST_COLUMNS:
            break
        placed.append((column, gate))
        for wire in crossed:
            free[wire] = column + 1
    return placed


def _draw(axes: Any, sketch: Sketch, columns: int) -> None:
    placed, wires = _in_columns(sketch), range(sketch.qubits)
    end = max((column for column, _ in placed), default=0) + 1
    axes.hlines(wires, -0.8, end, color="black", linewidth=0.6, zorder=0)
    boxes = []
    for column, gate in placed:
        if len(gate.wires) == 1:
            corner = column - 0.42, gate.wires[0] - 0.38
            boxes.append(Rectangle(corner, 0.84, 0.76, facecolor=_FILLS[gate.source]))
            axes.text(column, gate.wires[0], gate.name, ha="center", va="center", fontsize=6.5, in_layout=False)
            continue
        axes.plot([column] * 2, gate.wires, color="black", linewidth=0.8, marker="o", markersize=3)
        if gate.name == "CNOT":
            for marker in ("o", "+"):
                axes.plot(column, gate.wires[1], marker, color="black", markerfacecolor="white", markersize=8, mew=0.8)
    if sketch.amplitude:
        boxes.append(Rectangle((-1.8, -0.38), 1, sketch.qubits - 0.24, facecolor=_FILLS["input"]))
        text = "amplitudes" if sketch.qubits > 2 else "x"
        axes.text(-1.3, (sketch.qubits - 1) / 2, text, rotation=90, ha="center", va="center", fontsize=7)
    axes.add_collection(PatchCollection(boxes, facecolors=[box.get_facecolor() for box in boxes], **_OUTLINE))
    is_cut = len(placed) < sketch.all_gates
    for wire in wires:
        if not sketch.amplitude:
            axes.text(-1, wire, "|0⟩", ha="right", va="center", fontsize=7.5)
        read = ", ".join(sketch.measured.get(str(wire), ""))
        axes.text(end + 0.2, wire, f"… {read}" if is_cut else read, va="center", fontsize=7.5)
    axes.set(xlim=(-2, columns + 3), ylim=(sketch.qubits - 0.5, -0.5), aspect="equal")
    axes.set_axis_off()


def circuit_figure(sketches: list[Sketch]) -> Figure:
    columns = max(column + 1 for sketch in sketches for column, _ in [(0, None), *_in_columns(sketch)])
    height = _INCH * max(sketch.qubits for sketch in sketches) + 0.45
    figure, rows = panels(len(sketches), 1, max(3.0, _INCH * (columns + 5) + 0.2), height)
    for (axes,), sketch in zip(rows, sketches, strict=True):
        _draw(axes, sketch, columns)
        shown = len(_in_columns(sketch))
        words = [sketch.name] if len(sketches) > 1 else []
        words += [f"the first {shown} of {sketch.all_gates:,} gates"] if shown < sketch.all_gates else []
        axes.set_title(literal(": ".join(words)), loc="left")
    return figure
