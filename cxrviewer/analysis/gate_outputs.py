"""The names of the gate network's outputs, in their order."""

KINDS = ("frontal", "lateral", "other", "several", "incomplete", "covered", "washed out")
TRAITS = ("negative", "mirrored", "child", "ap", "apex_cut", "angle_cut")
