"""What the window tells the reader in passing."""

from collections.abc import Callable
from dataclasses import dataclass

from psygnal import Signal


@dataclass(frozen=True)
class Remedy:
    """Something that the reader can do about an alarm, from the message itself."""

    text: str
    run: Callable[[], object]


@dataclass(frozen=True)
class Alarm:
    text: str
    remedy: Remedy | None = None


class Messages:
    """One passing notice, and alarms that stay until they are dismissed or their own cause has gone."""

    changed = Signal()
    said = Signal()

    def __init__(self) -> None:
        self.notice = ""
        self.alarms: dict[str, Alarm] = {}

    @property
    def text(self) -> str:
        """Everything that is showing."""
        return "\n".join(filter(None, [*(alarm.text for alarm in self.alarms.values()), self.notice]))

    def say(self, text: str) -> None:
        self.notice = text
        self.said.emit()
        self.changed.emit()

    def clear_notice(self) -> None:
        if self.notice:
            self.notice = ""
            self.changed.emit()

    def alarm(self, problem: str | Exception, topic: str = "", remedy: Remedy | None = None) -> None:
        """A later alarm of the same topic takes this one's place."""
        self.alarms[topic or str(problem)] = Alarm(str(problem), remedy)
        self.changed.emit()

    def clear(self, topic: str) -> None:
        if self.alarms.pop(topic, None):
            self.changed.emit()
