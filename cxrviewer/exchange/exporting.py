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
from cxrviewer.exchange.report.fingerprint import study_fingerprint
from cxrviewer.exchange.report.plain_text import report_text
from cxrviewer.exchange.tables import session_csv
from cxrviewer.files import write_whole
from cxrviewer.review.worklist import Study, digest_of

if TYPE_CHECKING:
    from PySide6.QtGui import QImage

DICOM_KINDS = {
    "epdf": "Encapsulated PDF",
    "sr": "Structured Report",
    "sc": "Secondary Capture",
    "gsps": "Presentation State",
}
_LONGEST_PART = 48  # bytes


class AlreadyThere(UserError):
    """Nothing was written, since these files would have been replaced."""

    def __init__(self, paths: list[Path]) -> None:
        super().__init__(f"{paths[0]} already exists.")
        self.paths = paths


def stem_of(report: Report) -> str:
    """Patient, ID, date and what it is; then a digest that tells a day's studies, or a study's images, apart."""
    metadata, image = report.metadata, report.images[0]
    if report.by_reader:
        addenda = len(report.read.signatures) - 1
        what = "unsigned" if not report.signature else f"report-amended-{addenda}" if addenda else "report"
        what += "-with-appendix" * (len(report.parts()) > 1)
    else:
        what = f"model-{digest_of(image.digest, metadata.instance_uid)[:8]}"
    if not report.identity:
        return f"study-{study_fingerprint(report)[:12]}_{what}"
    name = metadata.patient_name or PurePath(image.picture.radiograph.location.name).stem
    who = [_file_name(str(part)) for part in (name, metadata.patient_id, metadata.study_date) if part]
    return "_".join([*who, what + f"-{study_fingerprint(report)[-8:]}" * report.by_reader])


def _file_name(text: str) -> str:
    return re.sub(r"\W+", "-", text).encode()[:_LONGEST_PART].decode(errors="ignore").strip("-") or "unnamed"


def export(report: Report, kinds: Iterable[str], folder: Path, overwrite: bool = False) -> list[Path]:
    """Each format's libraries are imported when it is first asked for."""
    stem, files = stem_of(report), {}
    for kind in kinds:
        if kind == "text":
            files[f"{stem}.txt"] = report_text(report).encode("utf-8", "backslashreplace")
        elif kind == "pdf":
            from cxrviewer.exchange.report.pdf import pdf_bytes

            files[f"{stem}.pdf"] = pdf_bytes(report)
        else:
            files |= _dicom_files(report, kind, folder)
    return write_files(files, folder, overwrite)


def _dicom_files(report: Report, kind: str, folder: Path) -> dict[str, bytes]:
    from cxrviewer.exchange import dicom

    made = enumerate(dicom.objects(report, kind), 1)
    files = {f"{stem_of(report)}-{kind}{f'-{number}' * (number > 1)}.dcm": each for number, each in made}
    # These refer to an image. Without identity that is a copy, which every export of the image shares.
    for copy in dicom.objects(report, "copy") if kind in ("sr", "gsps") and not report.identity else ():
        if not (folder / (name := f"{copy.PatientID}_image-{digest_of(copy.SOPInstanceUID)[:8]}.dcm")).exists():
            files[name] = copy
    return {name: dicom.encoded(dataset) for name, dataset in files.items()}


def export_view(view: QImage, report: Report, prior: Analysis | None, folder: Path, overwrite: bool) -> list[Path]:
    """A view is a picture of the screen, which nobody signs. It may show a heatmap, so it takes the cautions along."""
    from cxrviewer.exchange.report.figure import captioned, to_picture

    lines = ["A view of the screen, not a report.", wording.model_summary(report), *wording.cautions(report)]
    lines += [f"Prior: {caution}" for caution in (phrases.cautions(prior) if prior else ())]
    content = png_bytes(to_picture(captioned(view, lines)))
    stem = stem_of(report).rpartition("_")[0]
    return write_files({f"{stem}_view-{zlib.crc32(content):08x}.png": content}, folder, overwrite)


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
