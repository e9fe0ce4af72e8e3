"""Dialogs for several readers: sharing, comparing, meeting, teaching and reader studies."""
