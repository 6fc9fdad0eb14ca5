"""Step 3, measuring a profile's error on held-out workloads, and checking it against thresholds."""
