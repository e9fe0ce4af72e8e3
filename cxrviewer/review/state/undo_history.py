"""The reader's edits to the study on screen, for undo and redo."""

from dataclasses import dataclass, replace

from cxrviewer.errors import UserError
from cxrviewer.review.reads.read import Read


@dataclass(frozen=True)
class UndoStep:
    before: Read
    after: Read
    at: float
    """When the reader asked for it, by `time.monotonic`."""
    typing: bool = False

    def undone(self, read: Read) -> Read:
        if read != self.after:
            raise UserError("This read has changed since, so that cannot be undone.")
        return self.before

    def reversed(self) -> UndoStep:
        return UndoStep(self.after, self.before, self.at)


class UndoHistory:
    def __init__(self) -> None:
        self.done: list[UndoStep] = []
        self.undone: list[UndoStep] = []

    def add(self, step: UndoStep) -> None:
        """A run of typing is one step. A signature, or a recorded blind read, is never undone."""
        if step.before == step.after:
            return
        self.undone.clear()
        if step.before.history != step.after.history:
            self.done.clear()
        elif step.typing and self.done and self.done[-1].typing:
            self.done[-1] = replace(self.done[-1], after=step.after)
        else:
            self.done.append(step)

    def gather_since(self, moment: float) -> bool:
        """Make one step of all since that moment. False if there is none."""
        if recent := [step for step in self.done if step.at >= moment]:
            self.done[-len(recent) :] = [replace(recent[0], after=recent[-1].after)]
        return bool(recent)
