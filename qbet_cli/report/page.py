"""Writing the report: one self-contained page, with each figure and table as files beside it."""

import base64
import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from qbet_cli.report.formats import as_latex, as_text
from qbet_cli.report.sections import Section
from qbet_cli.store.files import replacing, write_record, write_text
from qbet_cli.store.results import Folder, Record
from qbet_cli.store.tables import frame, write_csv
from qbet_cli.tasks.exhibits import Exhibit

_DPI = 140


def styled() -> AbstractContextManager[None]:
    """Figures are made and saved inside this."""
    return matplotlib.rc_context(
        {
            "font.size": 9,
            "axes.titlesize": 9,
            "legend.fontsize": 7.5,
            "legend.framealpha": 0.7,
            "legend.edgecolor": "none",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
        }
    )


def _save_figure(figure: Figure, stem: Path) -> dict[str, Any]:
    encoded = {}
    for form in ("png", "pdf"):
        figure.savefig(buffer := io.BytesIO(), format=form, dpi=_DPI)
        figure.set_layout_engine("none")  # Laying it out once is enough.
        with replacing(Path(f"{stem}.{form}")) as file:
            file.write(buffer.getvalue())
        encoded[form] = buffer.getvalue()
    return {
        "forms": list(encoded),
        "image": base64.b64encode(encoded["png"]).decode(),
        "width": round(figure.get_figwidth() * 96),
    }


def _save(exhibit: Exhibit, stem: Path, titles: Mapping[str, str]) -> dict[str, Any]:
    shown = {"caption": exhibit.caption, "file": stem.name}
    if isinstance(exhibit.content, Figure):
        return shown | _save_figure(exhibit.content, stem)
    headers, cells = as_text(exhibit.content, titles)
    write_csv(Path(f"{stem}.csv"), frame(exhibit.content))
    write_text(Path(f"{stem}.tex"), as_latex(headers, cells))
    return shown | {"forms": ["csv", "tex"], "headers": headers, "cells": cells}


def write_report(
    folder: Folder, sections: Sequence[Section], titles: Mapping[str, str], manifest: Record, notices: Sequence[str]
) -> Path:
    with folder.lock():
        shown = [
            (section, [_save(each, folder.path / f"{section.name}-{each.name}", titles) for each in section.exhibits])
            for section in sections
        ]
        write_record(folder.path / "manifest.json", manifest)
        template = jinja2.Template(
            Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
        )
        write_text(folder.path / "index.html", template.render(sections=shown, manifest=manifest, notices=notices))
        # Only what an earlier report wrote is removed: a stale figure could be taken for a current one.
        files = [f"{each['file']}.{form}" for _, exhibits in shown for each in exhibits for form in each["forms"]]
        for name in set((folder.record(".files") or {"files": []})["files"]) - set(files):
            (folder.path / Path(name).name).unlink(missing_ok=True)
        folder.save(".files", {"files": files})
    return folder.path / "index.html"
