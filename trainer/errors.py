import sys

from cxrviewer.errors import UserError


class TrainingError(UserError):
    """A command cannot go on; the text says why."""


class Diverged(TrainingError):
    pass


def notify(text: str) -> None:
    """Tell the user of something that shapes the result but does not stop it."""
    print(f"Note: {text}", file=sys.stderr)
