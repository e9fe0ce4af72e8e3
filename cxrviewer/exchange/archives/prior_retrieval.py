"""Fetching a patient's earlier radiographs.

An archive's answers may lack keys or garble a name, so they only rule studies out. The files decide.
"""

import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import Archive
from cxrviewer.exchange.archives.inbox import Inbox, ReceivedObject
from cxrviewer.exchange.archives.query import RADIOGRAPHS, Query, find, taken_at
from cxrviewer.exchange.archives.retrieval import Retrieval
from cxrviewer.imaging import Metadata
from cxrviewer.review.patient_matching import match_patient

MOST_PRIORS = 10
DAYS_KEPT = 30


@dataclass(frozen=True)
class Priors:
    count: int
    remark: str
    """What was left out, if anything."""


def fetch_priors(
    archive: Archive, film: Metadata, inbox: Inbox, most: int = MOST_PRIORS, held: Collection[str] = ()
) -> Priors:
    """Keep earlier radiographs whose own ID, name, birth date and sex all agree with the film's.

    `held` are the Study UIDs of priors that are here already. They count towards the `most`, and are not fetched.
    """
    if film.patient_key is None or film.study_date is None:
        raise UserError("The film does not say whose it is or when it was taken, so its priors cannot be found.")
    found = find(archive, Query(patient_id=film.patient_id, until=film.study_date, modalities=RADIOGRAPHS))
    others = [study for study in found.studies if study.study_uid != film.study_uid]
    earlier = [study for study in others if study.study_date is None or taken_at(study) < taken_at(film)]
    strangers = {study.study_uid for study in earlier if _contradicts(study, film)}
    candidates = [study.study_uid for study in earlier if not _contradicts(study, film)]
    confirmed: set[str] = set()
    shortfall: UserError | None = None

    def is_prior(received: ReceivedObject) -> bool:
        stated = received.metadata
        if match_patient(stated, film) is None:
            strangers.add(stated.study_uid)
            return False
        is_film = received.is_radiograph and stated.modality in RADIOGRAPHS
        if taken_at(stated) >= taken_at(film) or (received.is_image and not is_film):
            return False
        if is_film:
            confirmed.add(stated.study_uid)
        return True

    while candidates and (room := most - len(confirmed)) > 0:
        confirmed.update(uid for uid in candidates[:room] if uid in held)
        lacking = [uid for uid in candidates[:room] if uid not in held]
        retrieval = Retrieval(lacking, inbox, wanted=is_prior)
        try:
            if lacking:
                retrieval.run(archive.fetch)
        except UserError as error:
            # A study of unknown modality may be a CT, which a C-GET does not take. That must not hide true priors.
            if not retrieval.is_answered:
                raise
            shortfall = error
        del candidates[:room]
    if shortfall and not confirmed:
        raise shortfall
    left_out = len(strangers - confirmed)
    remarks = [
        f"Left out {left_out} with this ID but another name, birth date, age, sex or issuer." if left_out else "",
        f"Took the latest {len(confirmed)}; {len(candidates)} more are older." if candidates else "",
        "" if found.complete else "The search was cut short, so there may be others.",
        str(shortfall or ""),
    ]
    return Priors(len(confirmed), " ".join(filter(None, remarks)))


def remove_old_priors(folder: Path) -> None:
    """Priors that the window fetched are copies, and would fill the disk in time."""
    for study in folder.glob("*/"):
        with suppress(OSError):
            if time.time() - study.stat().st_mtime > DAYS_KEPT * 86_400:
                shutil.rmtree(study)


def _contradicts(answer: Metadata, film: Metadata) -> bool:
    pairs = [(answer.birth_date, film.birth_date), (answer.sex, film.sex)]
    for answered, own in ((answer.patient_name, film.patient_name), (answer.id_issuer, film.id_issuer)):
        if own.isascii():  # other letters may not survive the archive's character set
            pairs.append((answered.casefold(), own.casefold()))
    return any(answered and own and answered != own for answered, own in pairs)
