"""The rules under which a session is read."""

from typing import Annotated

from msgspec import Meta, Struct

CONFIDENCES = ("Surely absent", "Probably absent", "Unsure", "Probably present", "Surely present")
"""A confidence of 1 is the first of these."""
type Confidence = Annotated[int, Meta(ge=1, le=5)]


class StudyDesign(Struct, frozen=True, omit_defaults=True):
    """The default is everyday reading."""

    seed: Annotated[int, Meta(ge=0)] | None = None
    """Shuffles the worklist."""
    rated: Annotated[tuple[str, ...], Meta(max_length=30)] = ()
    """The findings for which each read needs a confidence."""
    timed: bool = False
    withhold: bool = False
    """Whether the model stays hidden after the blind read, which is then the signed one."""
    teaching: bool = False
    """Whether the reference shows after each signature."""
