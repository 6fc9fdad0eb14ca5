"""Energy per operation: ONNX graphs that chain one operation, run in ONNX Runtime."""
