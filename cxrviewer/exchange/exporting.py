"""From a report to named files in a folder."""

import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis
from cxrviewer.errors import UserError
from cxrviewer.exchange.png import png_bytes
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.draft import draft, heading
from cxrviewer.exchange.tables import session_csv
from cxrviewer.files import write_whole
from cxrviewer.review.worklist import Study

if TYPE_CHECKING:
    from PySide6.QtGui import QImage

DICOM_KINDS = {"sr": "Structured Report", "sc": "Secondary Capture", "gsps": "Presentation State"}
_LONGEST_STEM = 40


class AlreadyThere(UserError):
    def __init__(self, paths: list[Path]) -> None:
        super().__init__(f"{paths[0]} already exists.")
        self.paths = paths


def stem_of(report: Report) -> str:
    source = PurePath(report.picture.radiograph.location.name).stem if report.identity else "film"
    return f"{_file_name(source)}-{report.tag}"


def _file_name(text: str) -> str:
    return re.sub(r"\W+", "-", text)[:_LONGEST_STEM].strip("-") or "unnamed"


def export(report: Report, kinds: Iterable[str], folder: Path, overwrite: bool = False) -> list[Path]:
    """Each format's libraries are imported when it is first asked for."""
    stem, files = stem_of(report), {}
    for kind in kinds:
        if kind == "text":
            files[f"{stem}.txt"] = f"{heading(report)}\n\n{draft(report)}".encode("utf-8", "backslashreplace")
        elif kind == "pdf":
            from cxrviewer.exchange.report.pdf import pdf_bytes

            files[f"{stem}.pdf"] = pdf_bytes(report)
        else:
            from cxrviewer.exchange import dicom

            files[f"{stem}-{kind}.dcm"] = dicom.encoded(dicom.build(report, kind))
            # These refer to an image. Without identity that is a copy, which every export of the film shares.
            if kind != "sc" and not report.identity and not (folder / f"{stem}.dcm").exists():
                files[f"{stem}.dcm"] = dicom.encoded(dicom.build(report, "copy"))
    return write_files(files, folder, overwrite)


def export_view(view: QImage, report: Report, prior: Analysis | None, folder: Path, overwrite: bool) -> list[Path]:
    """A view may show a heatmap, so it takes along the words that the window shows beside it."""
    from cxrviewer.exchange.report.figure import captioned, to_picture

    lines = wording.caption(report) + [f"Prior: {caution}" for caution in (phrases.cautions(prior) if prior else ())]
    content = png_bytes(to_picture(captioned(view, lines)))
    return write_files({f"{stem_of(report)}-view-{zlib.crc32(content):08x}.png": content}, folder, overwrite)


def export_session(name: str, studies: Sequence[Study], identity: bool, folder: Path, overwrite: bool) -> list[Path]:
    stem = _file_name(name) if identity else "session-without-identity"
    return write_files({f"{stem}.csv": session_csv(studies, identity)}, folder, overwrite)


def write_files(files: dict[str, bytes], folder: Path, overwrite: bool) -> list[Path]:
    """Nothing is written while any of the names is taken, unless the user has agreed to that."""
    paths = [folder / name for name in files]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = [path for path in paths if path.exists()]
    except OSError as error:
        raise UserError(f"The folder {folder} cannot be used: {error.strerror}.") from error
    if taken and not overwrite:
        raise AlreadyThere(taken)
    for path, content in zip(paths, files.values(), strict=True):
        write_whole(path, content, overwrite)
    return paths
