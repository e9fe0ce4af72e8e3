"""The ways of making a heatmap."""

OWN_METHOD = "Grad-CAM"
FURTHER_METHODS = {"Grad-CAM++": "GradCAMPlusPlus", "LayerCAM": "LayerCAM", "HiResCAM": "HiResCAM"}
"""Each with its class in pytorch-grad-cam."""
METHODS = (OWN_METHOD, *FURTHER_METHODS)
