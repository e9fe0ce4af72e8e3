"""Sending results back, by C-STORE."""

from collections.abc import Sequence

from pynetdicom import build_context
from pynetdicom.status import code_to_category

from cxrviewer.exchange import dicom
from cxrviewer.exchange.archives import transport
from cxrviewer.exchange.archives.association import Association
from cxrviewer.exchange.archives.settings import PacsError
from cxrviewer.exchange.exporting import DICOM_KINDS
from cxrviewer.exchange.report.content import Report

_STORED = ("Success", "Warning")


def send(link: Association, report: Report, kinds: Sequence[str]) -> str:
    """Returns a sentence that says what was stored. So does the PacsError, if not everything was."""
    if not report.identity:
        raise PacsError("Results go back into the patient's own study, so they must carry the identity.")
    objects = {DICOM_KINDS[kind]: dicom.build(report, kind) for kind in kinds}
    contexts = [build_context(each.SOPClassUID, transport.PLAIN_SYNTAXES) for each in objects.values()]
    stored, problems = [], []
    try:
        with link.associated(contexts) as association:
            accepted = {context.abstract_syntax for context in association.accepted_contexts}
            for name, dataset in objects.items():
                if dataset.SOPClassUID not in accepted:
                    problems.append(f"{link.node.name} does not take a {name}.")
                elif code_to_category(status := link.status(association.send_c_store(dataset))) in _STORED:
                    stored.append(name)
                else:
                    problems.append(str(link.refusal(f"the {name}", status)))
    except PacsError as error:
        problems.append(str(error))
    outcome = f"Stored in {link.node.name}: {', '.join(stored) or 'nothing'}."
    if problems:
        raise PacsError(" ".join([*problems, outcome]))
    return outcome
