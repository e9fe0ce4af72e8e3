"""Raw detector data (For Processing), and the finished film (For Presentation) that was made from it."""

from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import PurePath

from cxrviewer.imaging.outcomes import Found, Outcome, PassedOver

_HAS_TWIN = "The image is the raw detector data of a finished film that is listed."


class PresentationTwins:
    """Holds raw images back until the end of a scan, since a twin may come later."""

    def __init__(self) -> None:
        self._raw: list[Found] = []
        self._named_sources: set[tuple[str, Hashable]] = set()
        self._without_source: Counter[Hashable] = Counter()

    def add_raw(self, found: Found) -> None:
        self._raw.append(found)

    def add_finished(self, found: Found, sources: list[str]) -> None:
        """`sources` are the instance UIDs that the film says it was made from."""
        self._named_sources.update((source, _study(found)) for source in sources if source)
        self._without_source[_study(found), found.metadata.view] += not sources

    def raw_outcomes(self) -> Iterator[Outcome]:
        """A raw image is passed over if a film names it, or if its study has as many films of its view as raw ones."""
        unnamed = Counter((_study(raw), raw.metadata.view) for raw in self._raw if not self._is_named(raw))
        for raw in self._raw:
            view = _study(raw), raw.metadata.view
            has_twin = self._is_named(raw) or (raw.metadata.study_uid and self._without_source[view] >= unnamed[view])
            yield PassedOver(raw.location, _HAS_TWIN) if has_twin else raw

    def _is_named(self, raw: Found) -> bool:
        return (raw.metadata.instance_uid, _study(raw)) in self._named_sources


def _study(found: Found) -> Hashable:
    """Anonymisers give many studies one UID, so all else must agree, and without a patient the folder too."""
    metadata = found.metadata
    folder = None if metadata.patient_key else PurePath(str(found.location)).parent
    circumstances = metadata.study_date, metadata.accession, metadata.age_years
    return metadata.study_uid, metadata.stated_patient, circumstances, folder
