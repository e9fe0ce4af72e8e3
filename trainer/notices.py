"""Remarks for the user of a command."""

import sys


def notify(text: str) -> None:
    """Tell the user of something that shapes the result but does not stop it."""
    print(f"Note: {text}", file=sys.stderr)
