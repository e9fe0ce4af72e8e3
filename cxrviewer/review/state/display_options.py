"""How the reader has chosen to see things. None of it reaches the model."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from psygnal import Signal

from cxrviewer.analysis.maps.methods import METHODS, OWN_METHOD
from cxrviewer.analysis.overlay import DEFAULT_OPACITY
from cxrviewer.analysis.runtimes.torch_process import INSTALL, has_torch
from cxrviewer.errors import UserError
from cxrviewer.review.reads.measurements import Kind

REMEMBERED = (
    "overlays", "opacity", "heatmap", "all_flags", "top_four", "organs", "other_view", "priors", "aligned",
    "hide_identity",
)  # fmt: skip
type Blend = Literal["", "flicker", "subtraction"]


@dataclass(eq=False)
class DisplayOptions:
    changed: ClassVar[Signal] = Signal()

    overlays: bool = True
    opacity: float = DEFAULT_OPACITY
    method: str = OWN_METHOD
    heatmap: bool = False
    """In place of the contour, which leaves what it points at in view."""
    all_flags: bool = False
    top_four: bool = False
    organs: bool = False
    automatic_ratio: bool = False
    """The model's cardiothoracic ratio, drawn on the film. It is no part of the read."""
    planes: bool = True
    other_view: bool = True
    priors: bool = True
    """Whether the latest prior shows without being asked for."""
    aligned: bool = True
    blend: Blend = ""
    """How the prior's pane lays the two films over each other."""
    unlikely: bool = False
    magnifier: bool = False
    hide_identity: bool = False
    tool: Kind | None = None

    @classmethod
    def restored(cls, kept: dict[str, Any]) -> DisplayOptions:
        return cls(**{name: kept[name] for name in REMEMBERED if name in kept})

    def remembered(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in REMEMBERED}

    @property
    def draws_planes(self) -> bool:
        """An overlay plane may spell out the patient's name."""
        return self.planes and not self.hide_identity

    def set(self, **changes: Any) -> None:
        vars(self).update(changes)
        self.changed.emit()

    def toggle(self, name: str) -> None:
        self.set(**{name: not getattr(self, name)})

    def use_method(self, method: str) -> None:
        if method != OWN_METHOD and not has_torch():
            raise UserError(f"{method} needs torch. {INSTALL}")
        self.set(method=method, overlays=True, heatmap=True)

    def next_method(self) -> None:
        self.use_method(METHODS[(METHODS.index(self.method) + 1) % len(METHODS)])
