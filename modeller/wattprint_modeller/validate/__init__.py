"""Measuring a profile's error on held-out workloads, and checking it against its thresholds."""
