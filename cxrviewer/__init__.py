"""A chest radiograph viewer with an offline second opinion."""

from pathlib import Path

__version__ = "0.1.0"

INTENDED_USE = "Decision support, not a medical device"

# A wheel carries resources/ inside the package; a checkout keeps it beside the package.
_PACKAGE = Path(__file__).parent
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
SAMPLE_FILM = RESOURCES / "sample.dcm"
