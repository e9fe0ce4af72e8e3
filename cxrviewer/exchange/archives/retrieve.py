"""Fetching whole studies, by C-GET or C-MOVE as the node is set up."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import build_context, build_role, evt
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelGet as GET  # type: ignore[attr-defined]
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelMove as MOVE  # type: ignore[attr-defined]

from cxrviewer.exchange.archives import transport
from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.query import study_identifier
from cxrviewer.exchange.archives.receiver import Receiver
from cxrviewer.exchange.archives.settings import PacsError

# A C-GET must name beforehand all that it will take, in at most 128 contexts.
_FILM_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
    uid.SecondaryCaptureImageStorage,
    uid.XRayRadiofluoroscopicImageStorage,
)
_OTHER_CLASSES = (
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.ChestCADSRStorage,
    uid.XRayRadiationDoseSRStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.EncapsulatedPDFStorage,
)
_UNKNOWN_DESTINATION = 0xA801

Request = Callable[[Dataset], Iterator[tuple[Dataset, Any]]]


def retrieve(
    link: Association,
    studies: Sequence[str],
    inbox: Inbox,
    receiver: Receiver | None = None,
    progress: Callable[[int], object] = lambda done: None,
) -> None:
    """Fetch studies by UID. One that fails does not stop the rest; a PacsError at the end says how many came.

    A C-MOVE comes to `receiver`, which must fill the same inbox. Without one, one listens for the duration.
    """
    if not all(re.fullmatch(r"[\w.-]+", study) for study in studies):  # an empty one would match the whole archive
        raise PacsError("A study UID is made of digits and dots.")
    whole, problem = 0, None
    try:
        with _moving(link, inbox, receiver) if link.node.retrieve == "move" else _getting(link, inbox) as request:
            for done, study in enumerate(studies, 1):
                before = inbox.kept[study]
                *_, (response, _) = request(study_identifier(StudyInstanceUID=study))
                shortfall = _shortfall(link, response, inbox.kept[study] - before)
                whole, problem = whole + (shortfall is None), shortfall or problem
                progress(done)
    except PacsError as error:
        problem = error
    if problem:
        raise PacsError(f"{problem} {whole} of {len(studies)} studies came in full; every whole image is kept.")


def _shortfall(link: Association, response: Dataset, arrived: int) -> PacsError | None:
    name, settings, status = link.node.name, link.settings, link.status(response)
    if status == _UNKNOWN_DESTINATION:
        return PacsError(f"{name} does not know where {settings.title} is. List this computer there, or use C-GET.")
    if failed := response.get("NumberOfFailedSuboperations"):
        return PacsError(f"{name} could not deliver {failed} of a study's objects.")
    if status != transport.SUCCESS:
        return link.refusal("the retrieval", status)
    if arrived < (response.get("NumberOfCompletedSuboperations") or 0):
        return PacsError(f"{name} sent a study that did not arrive here. Check its address for {settings.title}.")
    return None if arrived else PacsError(f"{name} has no such study.")


@contextmanager
def _getting(link: Association, inbox: Inbox) -> Iterator[Request]:
    # With a context for each syntax, the archive sends a film as it is stored instead of converting it.
    contexts = [
        build_context(GET, transport.PLAIN_SYNTAXES),
        *(build_context(kind, syntax) for kind in _FILM_CLASSES for syntax in transport.SYNTAXES),
        *(build_context(kind, syntax) for kind in _OTHER_CLASSES for syntax in transport.PLAIN_SYNTAXES),
    ]
    roles = [build_role(kind, scp_role=True) for kind in (*_FILM_CLASSES, *_OTHER_CLASSES)]
    with link.associated(contexts, roles, [(evt.EVT_C_STORE, inbox.keep)]) as association:
        yield partial(association.send_c_get, query_model=GET)


@contextmanager
def _moving(link: Association, inbox: Inbox, receiver: Receiver | None) -> Iterator[Request]:
    if link.node.tls and not link.settings.receive_tls:
        raise PacsError(f"{link.node.name} uses TLS, so a C-MOVE needs the receiver to use TLS too.")
    with ExitStack() as stack:
        receiver = receiver or stack.enter_context(closing(Receiver(link.settings, inbox)))
        receiver.heard = link.heard  # the node is not silent while it sends on the other connection
        association = stack.enter_context(link.associated([build_context(MOVE, transport.PLAIN_SYNTAXES)]))
        yield partial(association.send_c_move, move_aet=link.settings.title, query_model=MOVE)
