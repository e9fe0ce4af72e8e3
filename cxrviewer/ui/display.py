"""How the reader has chosen to see things. None of it reaches the model."""

from dataclasses import dataclass, field
from typing import Any

from cxrviewer.analysis.maps.methods import OWN_METHOD
from cxrviewer.analysis.maps.overlay import DEFAULT_OPACITY
from cxrviewer.review.reads.measurements import Kind
from cxrviewer.review.worker import Event

REMEMBERED = ("opacity", "contour", "all_flags", "organs", "other_view", "hide_identity")


@dataclass
class Display:
    chosen: str | None = None
    overlays: bool = True
    opacity: float = DEFAULT_OPACITY
    method: str = OWN_METHOD
    contour: bool = False
    all_flags: bool = False
    top_four: bool = False
    organs: bool = False
    planes: bool = True
    other_view: bool = True
    unlikely: bool = False
    magnifier: bool = False
    hide_identity: bool = False
    tool: Kind | None = None
    changed: Event = field(default_factory=Event)

    def set(self, **changes: Any) -> None:
        vars(self).update(changes)
        self.changed()

    def toggle(self, name: str) -> None:
        self.set(**{name: not getattr(self, name)})

    def remembered(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in REMEMBERED}
