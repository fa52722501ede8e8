"""Writing the report: one self-contained page, with each figure and table as files beside it."""

import base64
import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from qbet_cli.config.edition import versions
from qbet_cli.report.formats import as_latex, as_text, is_numeric
from qbet_cli.report.manifest import Manifest
from qbet_cli.report.sections import Section
from qbet_cli.store.files import replacing, write_text
from qbet_cli.store.folder import Folder
from qbet_cli.store.records import FileList
from qbet_cli.store.tables import as_csv, frame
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


@dataclass(frozen=True)
class _Shown:
    """An exhibit as the page needs it: an image, or a table."""

    caption: str
    file: str  # without its ending
    forms: list[str]
    image: str = ""  # a PNG in base 64
    width: int = 0
    headers: list[str] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)
    numeric: list[bool] = field(default_factory=list)


def _save_figure(figure: Figure, caption: str, stem: Path) -> _Shown:
    encoded = {}
    for form in ("png", "pdf"):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=form, dpi=_DPI)
        figure.set_layout_engine("none")  # Laying it out once is enough.
        encoded[form] = buffer.getvalue()
        with replacing(Path(f"{stem}.{form}")) as file:
            file.write(encoded[form])
    image = base64.b64encode(encoded["png"]).decode()
    return _Shown(caption, stem.name, list(encoded), image, round(figure.get_figwidth() * 96))


def _save(exhibit: Exhibit, stem: Path, titles: Mapping[str, str]) -> _Shown:
    if isinstance(exhibit.content, Figure):
        return _save_figure(exhibit.content, exhibit.caption, stem)
    headers, cells = as_text(exhibit.content, titles)
    write_text(Path(f"{stem}.csv"), as_csv(frame(exhibit.content)))
    write_text(Path(f"{stem}.tex"), as_latex(headers, cells))
    numeric = [is_numeric(column) for column in zip(*cells, strict=True)]
    return _Shown(exhibit.caption, stem.name, ["csv", "tex"], headers=headers, cells=cells, numeric=numeric)


def write_report(
    folder: Folder, sections: Sequence[Section], titles: Mapping[str, str], manifest: Manifest, notices: Sequence[str]
) -> Path:
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    with folder.lock():
        shown = {
            section.name: [
                _save(each, folder.path / f"{section.name}-{each.name}", titles) for each in section.exhibits
            ]
            for section in sections
        }
        folder.save("manifest", manifest)
        page = template.render(sections=sections, shown=shown, manifest=manifest, versions=versions(), notices=notices)
        write_text(folder.path / "index.html", page)
        # Only what an earlier report wrote is removed: a stale figure could be taken for a current one.
        files = [f"{each.file}.{form}" for exhibits in shown.values() for each in exhibits for form in each.forms]
        earlier = folder.record(".files", FileList)
        for name in set(earlier.files if earlier else ()) - set(files):
            (folder.path / Path(name).name).unlink(missing_ok=True)
        folder.save(".files", FileList(files=files))
    return folder.path / "index.html"
