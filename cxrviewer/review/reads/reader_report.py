"""The reader's report: their findings, and the text that is composed from them and then theirs to edit."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from cxrviewer.errors import UserError
from cxrviewer.review.reads import sentences
from cxrviewer.review.reads.merging import merge
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.reads.sentences import NORMAL, SECTIONS, SectionName, Sentences, StudyFacts
from cxrviewer.review.reads.templates import ReportTemplate

type ReportEdit = Callable[[ReaderReport], ReaderReport]

# The first release's window said that these counted as absent unless they were marked.
_FIRST_RELEASE_LABELS = (
    "Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Effusion", "Emphysema", "Fibrosis", "Hernia",
    "Infiltration", "Mass", "Nodule", "Pleural_Thickening", "Pneumonia", "Pneumothorax",
)  # fmt: skip


class ReaderReport(msgspec.Struct, frozen=True, omit_defaults=True):
    """Every edit returns a new report with its text up to date. The text is stored, so a signed one never changes."""

    observations: tuple[Observation, ...] = ()
    rejected: tuple[str, ...] = ()
    """Labels that the reader marked absent. They are answers to the model, and stay out of the text."""
    dismissed: tuple[str, ...] = ()
    """Flags that the reader put aside without a verdict."""
    rest_normal: bool = False
    text: dict[SectionName, str] = {}
    composed: dict[SectionName, Sentences] = {}
    """The sentences that were last put into the text."""
    doubtful: tuple[str, ...] = ()
    """Lines that the reader had reworded when their finding changed."""
    facts: StudyFacts = StudyFacts()
    normal_wording: ReportTemplate | None = None
    amends: Sentences | None = None
    """From the first amendment on, what the last signature stated. Only the addendum is written then."""
    earlier_addenda: tuple[str, ...] = ()
    assumed_absent: tuple[str, ...] = ()
    """For a read that the first release signed: what counted as absent without being marked."""

    @classmethod
    def from_verdicts(cls, verdicts: Mapping[str, bool], note: str, recorded: bool) -> ReaderReport:
        """A read of the first release, or (`recorded`) one of its signed or blind revisions."""
        observations = _observations_from(verdicts)
        stated = sentences.findings(observations, False, {})
        text = "\n".join(filter(None, [*stated.values(), note]))
        if not (text or recorded):
            return cls()
        return cls(
            observations,
            text={"findings": text or "No finding was marked present."},
            composed={"findings": stated},
            assumed_absent=_FIRST_RELEASE_LABELS if recorded else (),
        )

    def amended_by_verdicts(self, verdicts: Mapping[str, bool], note: str | None, recorded: bool) -> ReaderReport:
        """An amendment of the first release to this signed report. `note` is None where that did not change."""
        report = self.amending()._with(observations=_observations_from(verdicts))
        noted = "" if note is None else f"The note now reads: {note}" if note else "The note is withdrawn."
        text = f"{report.section('addendum')}\n{noted}".strip()
        return report.write("addendum", text or "Signed again, with the same findings." * recorded)

    @property
    def editable(self) -> tuple[SectionName, ...]:
        return SECTIONS if self.amends is None else ("addendum",)

    @property
    def doubts(self) -> list[str]:
        """The doubtful lines that the reader has not touched since."""
        return [line for line in self.doubtful if any(line in self.section(name) for name in self.editable)]

    def section(self, name: SectionName) -> str:
        return self.text.get(name, "")

    def verdict(self, label: str) -> bool | None:
        """The reader's answer to one of the model's labels: seen, rejected, or none yet."""
        own = [each for each in self.observations if each.key == label]
        return any(each.seen for each in own) if own or label in self.rejected else None

    def unanswered(self, flagged: Iterable[str]) -> list[str]:
        return [label for label in flagged if self.verdict(label) is None and label not in self.dismissed]

    def within(self, facts: StudyFacts) -> ReaderReport:
        """With the study as it is now. A prior that was compared stays so when it leaves the screen."""
        return self._with(facts=replace(facts, prior=facts.prior or self.facts.prior))

    def put(self, observation: Observation) -> ReaderReport:
        """Add an observation, or replace the one with its id."""
        others = [each for each in self.observations if each.id == observation.id or not _denies(each, observation)]
        observations = {each.id: each for each in (*others, observation)}
        return self._with(observations=tuple(observations.values()), **self._unanswering(observation.key))

    def remove(self, id: str) -> ReaderReport:
        return self._with(observations=tuple(each for each in self.observations if each.id != id))

    def clear(self, label: str) -> ReaderReport:
        """Take back every answer to a label."""
        observations = tuple(each for each in self.observations if each.key != label)
        return self._with(observations=observations, **self._unanswering(label))

    def reject(self, label: str) -> ReaderReport:
        cleared = self.clear(label)
        return replace(cleared, rejected=(*cleared.rejected, label))

    def dismiss(self, flagged: Iterable[str]) -> ReaderReport:
        """Put aside all the flags that have no answer."""
        return replace(self, dismissed=(*self.dismissed, *self.unanswered(flagged)))

    def call_rest_normal(
        self, normal: bool = True, flagged: Iterable[str] = (), wording: ReportTemplate | None = None
    ) -> ReaderReport:
        """With no findings, this is the normal report. It answers the remaining flags too."""
        answered = self.dismiss(flagged) if normal else replace(self, dismissed=())
        return answered._with(rest_normal=normal, normal_wording=wording)

    def write(self, name: SectionName, text: str) -> ReaderReport:
        if text == self.section(name):
            return self
        if name not in self.editable:
            raise UserError("The signed text stays as it is. An amendment goes into the addendum.")
        return replace(self, text=self.text | {name: text})

    def use_template(self, template: ReportTemplate) -> ReaderReport:
        """A normal template calls the rest normal. Any other adds its words to those that are there."""
        if template.normal:
            return self.call_rest_normal(wording=template)
        report = self
        for section, words in template.text.items():
            name = section if self.amends is None else "addendum"
            report = report.write(name, f"{report.section(name)}\n{words}".strip())
        return report

    def keep_wording(self) -> ReaderReport:
        """The reader has looked at the doubtful lines, and they stand."""
        return replace(self, doubtful=())

    def amending(self) -> ReaderReport:
        """Begin an addendum to this signed report."""
        return replace(
            self,
            amends=self._statements(),
            earlier_addenda=(*self.earlier_addenda, *filter(None, [self.section("addendum")])),
            text=self.text | {"addendum": ""},
            composed=self.composed | {"addendum": {}},
            doubtful=(),
        )

    def check_complete(self) -> None:
        """Raise a UserError that says what the report lacks before it can be signed."""
        if self.doubts:
            raise UserError(f'A finding has changed since you wrote "{self.doubts[0]}" Edit that line, or keep it.')
        if self.amends is not None:
            if not self.section("addendum").strip():
                raise UserError("The addendum is empty. Say what has changed.")
        elif not (self.section("findings").strip() or self.section("impression").strip()):
            raise UserError("The report is empty. Add a finding, call the film normal, or write an impression.")

    def _unanswering(self, label: str) -> dict[str, tuple[str, ...]]:
        return {
            name: tuple(each for each in getattr(self, name) if each != label) for name in ("rejected", "dismissed")
        }

    def _statements(self) -> Sentences:
        readings = self.facts.readings
        stated = {each.id: each.sentence(readings.get(each.mark, "")) for each in self.observations}
        tied = {each.mark for each in self.observations}
        stated |= {mark: f"Measurement: {text}." for mark, text in readings.items() if text and mark not in tied}
        if self.rest_normal:
            stated[NORMAL] = "No other abnormality."
        return stated | ({"technique": sentences.technique(self.facts)} if self.facts.views else {})

    def _compose(self) -> dict[SectionName, Sentences]:
        if self.amends is not None:
            now = self._statements()
            if "technique" not in self.amends:  # the first release kept no record of the views and readings
                now = {key: text for key, text in now.items() if key != "technique" and key not in self.facts.readings}
            return {"addendum": sentences.addendum(self.amends, now)}
        facts, observations = self.facts, self.observations
        composed: dict[SectionName, Sentences] = {
            "indication": {"file": facts.indication} if facts.indication else {},
            "technique": {"file": sentences.technique(facts)},
            "comparison": {"file": sentences.comparison(facts, observations)},
            "findings": sentences.findings(observations, self.rest_normal, facts.readings),
            "impression": sentences.impression(observations, self.rest_normal, facts.readings),
        }
        if self.rest_normal and self.normal_wording and not observations:
            composed |= {name: {NORMAL: words} for name, words in self.normal_wording.text.items()}
        return composed

    def _with(self, **changes: Any) -> ReaderReport:
        report = replace(self, **changes)
        composed, text, doubtful = report._compose(), dict(self.text), self.doubts
        for name, now in composed.items():
            text[name], lines = merge(self.section(name), self.composed.get(name, {}), now)
            doubtful += lines if name in ("findings", "impression", "addendum") else []
        return replace(report, text=text, composed=self.composed | composed, doubtful=tuple(dict.fromkeys(doubtful)))


def _observations_from(verdicts: Mapping[str, bool]) -> tuple[Observation, ...]:
    return tuple(
        replace(Observation.of(label), id=label, certainty="definite" if present else "absent")
        for label, present in verdicts.items()
    )


def _denies(one: Observation, other: Observation) -> bool:
    """Whether one says that there is none anywhere of what the other has seen."""
    negative, positive = sorted((one, other), key=lambda each: each.seen)
    everywhere = negative.certainty == "absent" and not (negative.side or negative.zone or negative.size)
    return bool(one.key) and one.key == other.key and everywhere and positive.seen
