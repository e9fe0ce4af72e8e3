"""The worklist as it is listed: which studies, in what order, and what each row says."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from psygnal import Signal

from cxrviewer.analysis.vocabulary import plain_name, usual_labels
from cxrviewer.review.state.study_index import StudyIndex
from cxrviewer.review.worklist import ORDERS, Study, WorklistFilter

type Delivery = Literal["sent", "waiting", "failed"]


@dataclass(frozen=True)
class StudyRow:
    name: str
    details: str
    """When, and which views."""
    answer: str
    flagged: bool
    state: str
    delivery: Delivery | None
    thumbnail: bytes | None
    """None while identity is hidden: it may show a name that is burned in."""

    @property
    def spoken(self) -> str:
        return ", ".join(filter(None, (self.name, self.details, self.answer, self.state, self.delivery)))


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

    def arrange(self, **filter_changes: str) -> list[Study]:
        self.filter = replace(self.filter, **filter_changes)
        self.rows = self._shuffled(self.filter.arrange(self._index.studies.values(), keep=self.current))
        return self.rows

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

    def next_to_read(self) -> Study | None:
        """The first listed study after this one that awaits a signature, going round to the top."""
        start = self.rows.index(self.current) + 1 if self.current in self.rows else 0
        waiting = ("unread", "in progress")
        return next((study for study in self.rows[start:] + self.rows[:start] if study.state in waiting), None)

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
        listed, total, passed_over = len(self.rows), len(self._index.studies), self._index.passed_over.total()
        count = f"{listed} of {total} studies" if listed < total else f"{total} {'study' if total == 1 else 'studies'}"
        return count + (f"; {passed_over} passed over" if passed_over else "")

    def describe(self, study: Study, number: int, hide_identity: bool) -> StudyRow:
        label, opinion = study.label, study.opinion
        views = " ".join(dict.fromkeys(film.metadata.view for film in study.films if film.metadata.view))
        views = views or (f"{len(study.films)} images" if len(study.films) > 1 else "")
        answer = ""
        if opinion and opinion.flagged:
            answer = ", ".join(map(plain_name, opinion.flagged))
        elif opinion and opinion.probabilities:
            answer = f"No flag; {min(max(opinion.abnormal, 0.01), 0.99):.0%} abnormal"
        elif opinion:
            answer = "Declined"
        summary = next((film.summary for film in study.films if not film.error), None)
        return StudyRow(
            name=f"Study {number}" if hide_identity else label.patient,
            details=views if hide_identity else f"{label.date} {views}".strip(),
            answer=answer,
            flagged=bool(opinion and opinion.flagged),
            state=study.state,
            delivery=self._deliveries.get(study.key),
            thumbnail=summary.thumbnail if summary and not hide_identity else None,
        )
