"""Radiograph to Analysis: model packs, preprocessing, runtimes, the gate, heatmaps and anatomy."""
