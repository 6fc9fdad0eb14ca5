"""The energy of an ONNX graph, from a count of its arithmetic, bytes and operations."""
