"""Telling a sentence, typed by mistake while the film has the keyboard, from commands."""

import math
import time

from cxrviewer.review.state.display_options import DisplayOptions
from cxrviewer.review.state.messages import Messages
from cxrviewer.review.state.read_editor import ReadEditor

GAP_SECONDS = 0.5
"""Keys that follow each other more closely than this are one run."""
PAUSE_SECONDS = 1.5
"""Once a run has turned out to be typing, keys are commands again after this pause."""
DIFFERENT_KEYS = 4
WARNING = "That looked like typing, so the read is as it was. To write in the report, press T first."


class StrayTyping:
    """A run of several different letters is typing: what its first letters did is undone, and the rest is ignored."""

    def __init__(self, editor: ReadEditor, display: DisplayOptions, messages: Messages) -> None:
        self._editor, self._display, self._messages = editor, display, messages
        self._keys: set[str] = set()
        self._began = self._last = -math.inf
        self._options = vars(display).copy()

    @property
    def _is_typing(self) -> bool:
        return len(self._keys) >= DIFFERENT_KEYS

    def ignores(self, character: str) -> bool:
        """Call it with each key's character, before the key acts."""
        now = time.monotonic()
        if now - self._last >= (PAUSE_SECONDS if self._is_typing else GAP_SECONDS):
            self._keys, self._began, self._options = set(), now, vars(self._display).copy()
        self._last = now
        if not self._is_typing and (character.isalpha() or character == " "):
            self._keys.add(character.casefold())
            if self._is_typing:
                self._editor.undo_since(self._began, WARNING)
                self._display.set(**self._options)
        if self._is_typing:
            self._messages.say(WARNING)
        return self._is_typing
