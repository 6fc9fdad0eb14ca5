"""The names of the features that have a meaning to the modeller. Any other is a counter."""

TIME = ("wall_s", "cpu_s")
BASIC = ("instructions", "cycles")
GRAPH = ("macs", "elements", "matrix_bytes", "ops")
"""The graph model's inputs: arithmetic, activations, the operands of products, and launches."""
GRAPH_COUNTS = (*GRAPH, "bytes")
"""Everything that is counted from a graph before it runs, and so is additive by construction."""
CONDITIONS = ("frequency_hz", "voltage_v")
