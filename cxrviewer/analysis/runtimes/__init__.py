"""Running a network: ONNX Runtime, torch, and the choice of a device."""
