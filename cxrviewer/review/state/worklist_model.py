"""The worklist as it is listed: which studies, in what order, and what each row says."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from psygnal import Signal

from cxrviewer.analysis.vocabulary import plain_name, usual_labels
from cxrviewer.review.patient_matching import priors_of
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.state.study_index import StudyIndex
from cxrviewer.review.urgency import UrgencyTable, duration_text
from cxrviewer.review.worklist import MOST_URGENT, ORDERS, Study, WorklistFilter

LONGEST_WAIT = timedelta(days=30)
"""An older film is from an archive, and nobody is waiting for its report."""
type Delivery = Literal["sent", "waiting", "failed"]
WAITING = ("unread", "in progress")


@dataclass(frozen=True)
class StudyRow:
    name: str
    details: str
    """The patient's ID and the views."""
    answer: str
    """The model's flags or, once the study is signed, the reader's findings."""
    flagged: bool
    state: str
    delivery: Delivery | None
    thumbnail: bytes | None
    """None while identity is hidden: it may show a name that is burned in."""
    when: str = ""
    has_prior: bool = False
    badge: str = ""
    """The priority or level that makes an unsigned study urgent."""
    is_most_urgent: bool = False
    reason: str = ""

    @property
    def spoken(self) -> str:
        parts = self.badge, self.details, self.when, "has a prior" * self.has_prior, self.answer, self.state
        return ", ".join(filter(None, (self.name, *parts, self.delivery)))


class WorklistModel:
    """`changed` comes often, and only says that rows may be out of date: call `arrange` at leisure."""

    changed = Signal()

    def __init__(
        self, index: StudyIndex, order: str = "", shuffled: Callable[[list[Study]], list[Study]] = list
    ) -> None:
        self.filter = WorklistFilter(order=order) if order in ORDERS else WorklistFilter()
        self.rows: list[Study] = []
        self.current: Study | None = None
        """The study on screen, which no filter hides."""
        self._index, self._shuffled = index, shuffled
        self._deliveries: dict[str, Delivery | None] = {}
        index.changed.connect(self.changed)

    def arrange(self, **filter_changes: Any) -> list[Study]:
        self.filter = replace(self.filter, **filter_changes)
        self.rows = self._shuffled(self.filter.arrange(self._index.studies.values(), keep=self.current))
        return self.rows

    def use_urgency(self, table: UrgencyTable) -> None:
        self.filter = replace(self.filter, urgency=table)
        self.changed.emit()

    def priors(self, study: Study) -> list[Study]:
        """The latest first."""
        return priors_of(study, self._index.groups.of_patient(study))

    def reason(self, study: Study, hide_identity: bool) -> str:
        """Why an unsigned study stands where it does among the most urgent."""
        if study.state not in WAITING or study.is_reference:
            return ""
        reason = study.urgency(self.filter.urgency).reason
        if study.awaits_analysis and not study.concealed:
            reason += ", not analysed yet"
        if study.taken and not hide_identity and (now := datetime.now()) - LONGEST_WAIT < study.taken <= now:
            reason += f"; waiting {duration_text(now - study.taken)}"
        return reason

    def clear(self) -> None:
        self.rows, self._deliveries = [], {}
        self.changed.emit()

    def set_delivery(self, study_key: str, state: Delivery | None) -> None:
        """Note how far a signed report has got on its way to the PACS. The study need not be listed yet."""
        self._deliveries[study_key] = state
        self.changed.emit()

    def neighbour(self, step: int) -> Study | None:
        if self.current is None:
            return None
        rows = self.rows if self.current in self.rows else self.arrange()
        place = rows.index(self.current) + step if self.current in rows else -1
        return rows[place] if 0 <= place < len(rows) else None

    def upcoming(self) -> Iterator[Study]:
        """The other studies that await a signature: from the most urgent, or else from this one, going round."""
        from_top = self.filter.order == MOST_URGENT or self.current not in self.rows
        start = 0 if from_top or self.current is None else self.rows.index(self.current)
        following = self.rows[start:] + self.rows[:start]
        return (study for study in following if study is not self.current and study.state in WAITING)

    def next_to_read(self) -> Study | None:
        return next(self.upcoming(), None)

    def first_match(self) -> Study | None:
        """The first row that the filters admit for its own sake."""
        return next(iter(self.filter.arrange(self.rows)), None)

    def finding_labels(self) -> list[str]:
        """What can be filtered for: the usual findings, and whatever else the model in use looks for."""
        opinions = (study.opinion for study in self.rows[:20])
        own = next((opinion.probabilities for opinion in opinions if opinion and opinion.probabilities), {})
        return list(dict.fromkeys([*usual_labels(), *sorted(own)]))

    @property
    def count_text(self) -> str:
        total = len(self._index.work)
        listed, passed_over = len(self.rows), self._index.passed_over.total()
        count = f"{listed} of {total} studies" if listed < total else f"{total} {'study' if total == 1 else 'studies'}"
        return count + (f"; {passed_over} passed over" if passed_over else "")

    def describe(self, study: Study, number: int, hide_identity: bool) -> StudyRow:
        label, opinion = study.label, study.opinion
        views = " ".join(dict.fromkeys(film.metadata.view for film in study.films if film.metadata.view))
        views = views or (f"{len(study.films)} images" if len(study.films) > 1 else "")
        answer = ""
        if is_signed := study.state == "signed":
            answer = _findings_of(study.read.report, hide_identity)
        elif opinion and opinion.flagged:
            answer = ", ".join(map(plain_name, opinion.flagged))
        elif opinion and opinion.probabilities:
            answer = f"No flag; {min(max(opinion.abnormal, 0.01), 0.99):.0%} abnormal"
        elif opinion:
            answer = "Declined"
        summary = next((film.summary for film in study.films if not film.error), None)
        urgency, reason = study.urgency(self.filter.urgency), self.reason(study, hide_identity)
        when = f"{study.taken:%Y-%m-%d %H:%M}" if study.taken and study.metadata.study_time else label.date
        id = "" if label.patient_id == label.patient else label.patient_id
        return StudyRow(
            name=f"Study {number}" if hide_identity else label.patient,
            details=views if hide_identity else f"{id} {views}".strip(),
            answer=answer,
            flagged=bool(opinion and opinion.flagged) and not is_signed,
            state=study.state,
            delivery=self._deliveries.get(study.key),
            thumbnail=summary.thumbnail if summary and not hide_identity else None,
            when="" if hide_identity else when,
            has_prior=bool(self.priors(study)),
            badge=reason and (urgency.priority or urgency.level),
            is_most_urgent=urgency.rank == 0,
            reason=reason,
        )


def _findings_of(report: ReaderReport, hide_identity: bool) -> str:
    """The reader's own words may name the patient."""
    seen = [each for each in report.observations if each.seen]
    names = ", ".join(dict.fromkeys(each.name for each in seen if each.key or not hide_identity))
    if names:
        return names[0].upper() + names[1:]
    # Typed text may say more than the findings that were entered.
    composed = "\n".join(report.composed.get("impression", {}).values())
    if report.rest_normal and not seen and report.amends is None and report.section("impression") == composed:
        return "Normal"
    return (not hide_identity and (report.section("addendum") or report.section("impression"))) or "Reported"
