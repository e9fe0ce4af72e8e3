"""The findings and measurements of a Structured Report, as coded groups."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from highdicom import sr
from msgspec.structs import replace

from cxrviewer import __version__
from cxrviewer.analysis.geometry import Points
from cxrviewer.analysis.results import Finding
from cxrviewer.analysis.vocabulary import term_for
from cxrviewer.exchange.dicom import concepts
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm, derived_uid
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report
from cxrviewer.exchange.report.marks import reader_mark, regions
from cxrviewer.imaging.source import OUR_NAME
from cxrviewer.review.reads.measurements import Measurement, quantity
from cxrviewer.review.reads.observation import Observation

type Group = Any  # highdicom's two kinds of measurement group share no public base
_DECIMALS = {"length": 1, "angle": 1, "ellipse": 0, "ctr": 2}


class MeasurementGroups:
    """Each group's name says whether the model or the reader is speaking."""

    def __init__(self, report: Report, films: list[ReferencedFilm], document_uid: str) -> None:
        self._report, self._films = report, films
        self._uids = (derived_uid(document_uid, number) for number in count())
        if report.by_reader:
            self._author = "Reader" if report.signature else "Reader, unsigned"
        else:
            self._author = "Model, forced" if report.forced else "Model"

    def of_reader(self) -> list[Group]:
        read = self._report.read
        return [*map(self._observation, read.report.observations), *map(self._measurement, read.measurements)]

    def of_model(self) -> Iterator[Group]:
        report, film = self._report, self._films[0]
        if (analysis := report.analysis) is None:
            return
        algorithm = sr.AlgorithmIdentification(OUR_NAME, __version__, [f"model {analysis.model}"])
        for finding in report.raised:
            name = f"{self._author}: {finding.name}, {finding.band} ({wording.answer(report, finding)})"
            is_outlined = finding in report.outlined or not report.is_appendix
            outlines = regions(film.image, finding) if is_outlined else []
            zone = finding.zone
            yield self.group(
                name,
                [f"Zone: {zone}"] if zone else [],
                film,
                outlines[0] if outlines else None,
                finding_type=concepts.finding_code(finding.term),
                finding_sites=_sites(zone.side, f"{zone.level} zone") if zone and not zone.of_image else [],
                measurements=[sr.Measurement(concepts.PROBABILITY, _percent(finding), concepts.UNITS["%"])],
                qualitative_evaluations=[sr.QualitativeEvaluation(concepts.BAND, concepts.word_code(finding.band))],
                algorithm_id=algorithm,
            )
            for outline in outlines[1:]:
                yield self.group(f"{name}, a further region", [], film, outline, algorithm_id=algorithm)
        # These are not coded as a "Finding", which a viewer would list as something found.
        unlikely = [
            sr.Measurement(
                concepts.finding_code(each.term), _percent(each), concepts.UNITS["%"], derivation=concepts.PROBABILITY
            )
            for each in report.unlikely
        ]
        if unlikely:
            yield self.group(f"{self._author}: unlikely findings", [], measurements=unlikely, algorithm_id=algorithm)
        if analysis.ctr:
            ratio = [sr.Measurement(concepts.RATIO, round(analysis.ctr, 2), concepts.UNITS["ratio"])]
            yield self.group(
                f"{self._author}: heart size", [wording.model_ratio(report)], measurements=ratio, algorithm_id=algorithm
            )

    def group(
        self,
        name: str,
        comments: list[str],
        film: ReferencedFilm | None = None,
        region: Points | None = None,
        **content: Any,
    ) -> Group:
        """TID 1410 for something with a region, which is an outline or a single point; otherwise TID 1501."""
        tracking = sr.TrackingIdentifier(next(self._uids), name)
        group: Group
        if film is None or region is None:
            films = [film] if film else self._films
            sources = [sr.SourceImageForMeasurementGroup.from_source_image(each.reference) for each in films]
            content.setdefault("source_images", sources)
            group = sr.MeasurementsAndQualitativeEvaluations(tracking, **content)
        else:
            source = sr.SourceImageForRegion.from_source_image(film.reference)
            area = sr.ImageRegion("POLYLINE" if len(region) > 1 else "POINT", region, source)
            group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(tracking, area, **content)
        group[0].ContentSequence.extend(
            [sr.TextContentItem(concepts.COMMENT, comment, "CONTAINS") for comment in comments if comment.strip()]
        )
        return group

    def _observation(self, observation: Observation) -> Group:
        """What was not seen, and free text, is not coded as a Finding."""
        typed = self._report.typed
        name, comments = f"{self._author}: {typed(observation.name)}", [typed(observation.sentence())]
        if not observation.key:
            return self.group(name, comments)
        code = concepts.finding_code(replace(term_for(observation.key), name=observation.item.name))
        sites = _sites(observation.side, observation.zone)
        pairs = [
            (concepts.CERTAINTY, concepts.word_code(observation.certainty))
            if observation.seen
            else (code, concepts.ABSENT)
        ]
        if observation.change:
            pairs.append((concepts.CHANGE, concepts.word_code(observation.change)))
        if observation.side and not sites:
            pairs.append((concepts.LATERALITY, concepts.SIDES[observation.side]))
        return self.group(
            name,
            comments,
            finding_type=code if observation.seen else None,
            finding_sites=sites,
            qualitative_evaluations=[sr.QualitativeEvaluation(*pair) for pair in pairs],
        )

    def _measurement(self, measurement: Measurement) -> Group:
        name, comments = f"{self._author}: {measurement.kind}", [wording.measured(self._report, measurement)]
        film = next((each for each in self._films if each.image.digest == measurement.film), None)
        if film is None:
            return self.group(name, [*comments, "On an image that is not included."], source_images=None)
        lines = reader_mark(self._report, film.image, measurement).lines
        if (measured := quantity(measurement, film.image.metadata)) is None:
            return self.group(name, comments, film, lines[0][:1] if measurement.kind == "arrow" else None)
        shown = f"{measured[0]:.{_DECIMALS[measurement.kind]}f}"
        # If the header's spacing has changed since, only the words that the reader saw go out.
        if shown not in measurement.text:
            return self.group(name, comments, film)
        source = sr.SourceImageForRegion.from_source_image(film.reference)
        places = [sr.CoordinatesForMeasurement("POLYLINE", line, source) for line in lines]
        code, unit = concepts.MEASURED[measurement.kind], concepts.UNITS[measured[1]]
        return self.group(
            name, comments, film, measurements=[sr.Measurement(code, float(shown), unit, referenced_coordinates=places)]
        )


def _sites(side: str | None, zone: str) -> list[sr.FindingSite]:
    if side not in concepts.SIDES or zone not in concepts.SITES:
        return []
    return [sr.FindingSite(concepts.SITES[zone], concepts.SIDES[side])]


def _percent(finding: Finding) -> float:
    return round(100 * finding.probability, 2)
