"""The report as PDF and as text."""
