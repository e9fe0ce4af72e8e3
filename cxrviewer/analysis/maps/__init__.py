"""Heatmaps, outlines and zones."""
