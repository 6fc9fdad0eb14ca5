"""ONNX graphs and PTX kernels, as features."""
