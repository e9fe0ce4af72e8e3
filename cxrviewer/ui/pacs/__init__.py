"""The window's dealings with a PACS."""
