"""Planning a calibration: its settings, its counters and the order of its runs."""
