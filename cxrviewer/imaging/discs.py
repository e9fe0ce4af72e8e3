"""Patients' discs (IHE Portable Data for Imaging), whose pictures are previews and a viewer's artwork."""

import re
from collections.abc import Callable, Iterable, Iterator

from cxrviewer.imaging.location import Location
from cxrviewer.imaging.outcomes import Outcome, PassedOver

_PREVIEW = "The picture is a preview or artwork on a patient's disc, whose radiographs are its DICOM files."
_ONLY_ON_DISCS = re.compile(r"ihe_pdi|autorun\.inf")
_BESIDE_A_DICOM_FOLDER = re.compile(r"index\.html?|.+\.exe|[^.]*(viewer|weasis|preview|thumb)[^.]*")
_BESIDE_A_DICOMDIR = re.compile(rf"{_BESIDE_A_DICOM_FOLDER.pattern}|dicom|jpe?gs?|html?|web|icons|.+\.(app|html?)")


def is_disc(names: Iterable[str]) -> bool:
    """Whether these are the names at the top of a disc, or of a copy of one.

    A DICOMDIR alone is not enough: it may have been saved among someone's own films.
    """
    folded = {name.casefold() for name in names}
    if "dicomdir" in folded:
        companions = _BESIDE_A_DICOMDIR
    elif folded & {"dicom", "dicomdat", "dcm"}:
        companions = _BESIDE_A_DICOM_FOLDER
    else:
        companions = _ONLY_ON_DISCS
    return any(companions.fullmatch(name) or _ONLY_ON_DISCS.fullmatch(name) for name in folded)


def without_previews(
    outcomes: Iterable[Outcome], is_picture: Callable[[Location], bool], radiographs_met: Callable[[], int]
) -> Iterator[Outcome]:
    """A disc's outcomes, its pictures last. They are listed only if it turns out to have no DICOM radiograph."""
    pictures, met_before = [], radiographs_met()
    for outcome in outcomes:
        if not isinstance(outcome, PassedOver) and is_picture(outcome.location):
            pictures.append(outcome)
        else:
            yield outcome
    for picture in pictures:
        yield PassedOver(picture.location, _PREVIEW) if radiographs_met() > met_before else picture
