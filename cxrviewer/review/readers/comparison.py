"""Readers and the model against each other, and against a reference standard."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from cxrviewer.review.readers.proportions import Numbers, Proportion, Truths
from cxrviewer.review.readers.reader_panel import CONSENSUS, MODEL, ReaderPanel
from cxrviewer.review.readers.readings import Statement
from cxrviewer.review.reads.agreement import Agreement
from cxrviewer.review.reads.compared_findings import ABNORMAL, GROUPS, corrected, with_groups
from cxrviewer.review.reads.read import StudySummary

type Calls = NDArray[np.int8]
"""A row for each case and a column for each finding: 1 for present, 0 for absent, or one of these."""
NOT_STATED, NOT_READ = -1, -2


@dataclass(frozen=True)
class Accuracy:
    sensitivity: Proportion
    specificity: Proportion
    unstated: Proportion
    """Of the cases in which the read says nothing of the finding, those that have it."""

    @classmethod
    def of(cls, calls: Calls, truth: Calls) -> Accuracy:
        stated = calls >= 0
        return cls(
            Proportion.of(calls[stated & (truth == 1)] == 1),
            Proportion.of(calls[stated & (truth == 0)] == 0),
            Proportion.of(truth[(calls == NOT_STATED) & (truth >= 0)] == 1),
        )

    @property
    def correct(self) -> Proportion:
        one, other = self.sensitivity, self.specificity
        return Proportion(one.count + other.count, one.total + other.total)


@dataclass(frozen=True)
class ModelEffect:
    """Over the answers that a reader gave both before and after seeing the model."""

    unaided: Accuracy
    aided: Accuracy
    talked_into: int
    """Changed from a wrong answer to the model's right one."""
    talked_out_of: int
    seconds: tuple[float, float] | None
    """The median time of the blind read, and of what followed it."""


class Comparison:
    """Making one is work for a background thread. Its answers are quick."""

    def __init__(self, panel: ReaderPanel) -> None:
        self.panel, self.labels, cases = panel, panel.labels, panel.cases
        self._row = cache(self._make_row)
        self._final: dict[str, Calls] = {}
        self._unaided: dict[str, Calls] = {}
        self._shown: dict[str, Calls] = {}
        for name in (*panel.people, *panel.standards):
            readings = [case.readings.get(name) for case in cases]
            self._final[name] = self._calls(each.final if each else None for each in readings)
            if name in panel.people:
                self._unaided[name] = self._calls(each.unaided if each else None for each in readings)
                self._shown[name] = self._flag_calls(each.shown if each else None for each in readings)
        chances = [self._chances(case.opinion) for case in cases]
        self.chances: Numbers = np.array(chances, float).reshape(len(cases), len(self.labels))
        self._is_modelled = ~np.isnan(self.chances).all(0)
        if panel.model:
            flags = self._flag_calls(case.opinion.flagged if case.opinion else None for case in cases)
            self._final[MODEL] = np.where(np.isnan(self.chances), NOT_READ, flags).astype(np.int8)
        if len(panel.people) > 1 or any(case.decision for case in cases):
            self._final[CONSENSUS] = self._consensus()

    @property
    def references(self) -> list[str]:
        """What can serve as the reference standard, the likeliest choice first."""
        return [*self.panel.standards, *[CONSENSUS] * (CONSENSUS in self._final), *self.panel.people]

    @property
    def readers(self) -> list[str]:
        return [*self.panel.people, *[MODEL] * (MODEL in self._final)]

    def calls(self, name: str, label: str, unaided: bool = False) -> Calls:
        """With `unaided`, a person's blind reads in place of their signed ones."""
        if name not in self._final:
            return np.full(len(self.panel.cases), NOT_READ, np.int8)
        return (self._unaided if unaided and name in self._unaided else self._final)[name][:, self.labels.index(label)]

    def labels_judged_by(self, reference: str) -> list[str]:
        """Those that the reference states, and that it or any reader has found at least once."""
        found = np.any([self._final[name] == 1 for name in (reference, *self.readers)], axis=(0, 1))
        stated = (self._final[reference] >= 0).any(0)
        return [label for label, keep in zip(self.labels, found & stated, strict=True) if keep]

    def accuracies(self, reference: str, label: str, unaided: bool = False) -> dict[str, Accuracy]:
        truth = self.calls(reference, label)
        everyone = {name: Accuracy.of(self.calls(name, label, unaided), truth) for name in self.readers}
        return {name: x for name, x in everyone.items() if name != reference and (x.correct.total or x.unstated.total)}

    def agreements(self, label: str, unaided: bool = False) -> dict[tuple[str, str], Agreement]:
        """Of each pair, over the cases in which both state the finding."""
        pairs = {}
        for pair in combinations([*self.readers, *self.panel.standards], 2):
            one, other = (self.calls(name, label, unaided) for name in pair)
            if (stated := (one >= 0) & (other >= 0)).any():
                pairs[pair] = Agreement(*np.bincount(2 * one[stated] + other[stated], minlength=4)[::-1].tolist())
        return pairs

    def model_effects(self, reference: str, label: str) -> dict[str, ModelEffect]:
        truth, effects = self.calls(reference, label), {}
        for name in self.panel.people:
            before, after = self.calls(name, label, unaided=True), self.calls(name, label)
            model = self._shown[name][:, self.labels.index(label)]
            paired = (before >= 0) & (after >= 0) & (truth >= 0) & (model >= 0)
            if name != reference and paired.any():
                followed = paired & (before != after) & (after == model) & self._is_modelled[self.labels.index(label)]
                into, out_of = (int((followed & right).sum()) for right in (after == truth, after != truth))
                accuracies = [Accuracy.of(each[paired], truth[paired]) for each in (before, after)]
                effects[name] = ModelEffect(accuracies[0], accuracies[1], into, out_of, self._seconds(name))
        return effects

    def scored(self, reference: str, label: str) -> tuple[Truths, Numbers]:
        """The truth and the model's chance, for each case that has both."""
        truth, chances = self.calls(reference, label), self.chances[:, self.labels.index(label)]
        known = (truth >= 0) & ~np.isnan(chances)
        return truth[known] == 1, chances[known]

    def _seconds(self, name: str) -> tuple[float, float] | None:
        readings = filter(None, (case.readings.get(name) for case in self.panel.cases))
        times = [(x.unaided.seconds, x.final.seconds) for x in readings if x.unaided and x.unaided.seconds]
        if not (known := [pair for pair in times if pair[1] is not None]):
            return None
        before, after = np.median(np.array(known, float), axis=0)
        return before, after

    def _consensus(self) -> Calls:
        """What a meeting decided; elsewhere what most of the people who state a finding say, if at least two do."""
        people = self.panel.people
        votes = np.array([self._final[name] for name in people], np.int8).reshape(len(people), *self.chances.shape)
        ayes, noes = (votes == 1).sum(0), (votes == 0).sum(0)
        majority = np.where((ayes != noes) & (ayes + noes > 1), ayes > noes, NOT_STATED)
        for calls, case in zip(majority, self.panel.cases, strict=True):
            if case.decision:
                voted = {label: call == 1 for label, call in zip(self.labels, calls.tolist(), strict=True) if call >= 0}
                calls[:] = self._calls([Statement.of(corrected(voted, case.decision.consensus))])[0]
        return majority.astype(np.int8)

    def _make_row(self, present: tuple[str, ...], absent: tuple[str, ...]) -> bytes:
        calls = [1 if label in present else 0 if label in absent else NOT_STATED for label in self.labels]
        return np.array(calls, np.int8).tobytes()

    def _calls(self, statements: Iterable[Statement | None]) -> Calls:
        unread = np.full(len(self.labels), NOT_READ, np.int8).tobytes()
        rows = b"".join(self._row(each.present, each.absent) if each else unread for each in statements)
        return np.frombuffer(rows, np.int8).reshape(-1, len(self.labels))

    def _flag_calls(self, flags: Iterable[tuple[str, ...] | None]) -> Calls:
        @cache
        def statement(flagged: tuple[str, ...]) -> Statement:
            return Statement(
                tuple(with_groups(dict.fromkeys(flagged, True))) + (ABNORMAL,) * bool(flagged), self.labels
            )

        return self._calls(None if flagged is None else statement(flagged) for flagged in flags)

    def _chances(self, opinion: StudySummary | None) -> list[float]:
        chances = _with_group_chances(opinion.probabilities) | {ABNORMAL: opinion.abnormal} if opinion else {}
        return [chances.get(label, math.nan) for label in self.labels]


def _with_group_chances(chances: Mapping[str, float]) -> dict[str, float]:
    """A group's is the chance of any member, were they independent."""
    groups = {
        name: 1 - math.prod(1 - chances[label] for label in group.members)
        for name, group in GROUPS.items()
        if all(map(chances.__contains__, group.members))
    }
    return groups | dict(chances)
