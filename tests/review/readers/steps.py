"""What readers do in these tests."""

from cxrviewer.review.readers.reader_panel import gather_panel
from tests.made_up import finds


def report(viewer, *labels, confidence=None):
    """Reports these findings on the study on screen, calls the rest normal, and presses Enter once."""
    for label in labels:
        viewer.editor.edit(finds(label))
    flagged = opinion.flagged if (opinion := viewer.selection.study.opinion) else ()
    viewer.editor.edit_report(lambda each: each.call_rest_normal(flagged=flagged))
    viewer.settle().signing.sign(confidence=confidence)
    return viewer.settle()


def studies(viewer):
    return list(viewer.index.studies.values())


def panel(viewer):
    return gather_panel(viewer.storage.store, viewer.sessions.current, studies(viewer))
