"""Evented models of what the window shows."""
