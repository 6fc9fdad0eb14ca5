"""An ONNX graph as features: multiply-accumulates, bytes, elements and operations."""
