"""The window's exports and its dealings with a PACS."""

from cxrviewer.ui.exchange.opener import Exchange

__all__ = ["Exchange"]
