"""A chest radiograph viewer with an offline second opinion."""

__version__ = "0.1.0"
