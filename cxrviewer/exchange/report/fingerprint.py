"""Digests of a report's content, from which its UIDs and file names come. Archives hold them: keep them stable."""

from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.review.worklist import digest_of


def study_fingerprint(report: Report) -> str:
    """Equal for the reports of one study, without saying whose it is."""
    return digest_of("study", report.study_key or report.images[0].digest, report.metadata.study_uid)


def image_fingerprint(report: Report, image: ReportImage) -> str:
    """Of the image as it is exported, and of where it is filed."""
    metadata = image.metadata
    filed = metadata.study_uid, metadata.instance_uid, metadata.accession, metadata.stated_patient
    return digest_of(image.digest, *filed, report.identity or study_fingerprint(report), report.boxes_on(image))


def part_fingerprint(report: Report) -> str:
    """A new letterhead, or a new release's layout, does not make a signed report another one."""
    images = [image_fingerprint(report, image) for image in report.images]
    if signature := report.signature:
        words = sorted(signature.report.text.items())
        return digest_of(images, len(report.read.signatures), signature.at, signature.reader, words)
    if (analysis := report.analysis) is None:
        return digest_of(images, report.read.to_json() if report.by_reader else "")
    # Rounded, since the last digits differ from one processor to another.
    scores = sorted((each.label, each.band, each.percent) for each in analysis.findings)
    answers = report.is_appendix and (report.read.signed, report.read.report.dismissed)
    verdicts = [report.read.report.verdict(label) for label, _, _ in scores]
    return digest_of(images, analysis.model, analysis.declined, scores, answers, verdicts)
