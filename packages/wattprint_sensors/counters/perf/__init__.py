"""Hardware counters read through Linux's perf_event interface."""
