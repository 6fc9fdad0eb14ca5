"""Planning a calibration: its counters and the order of its runs."""
