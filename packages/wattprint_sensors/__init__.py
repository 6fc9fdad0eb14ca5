"""What a machine can tell about itself: energy, hardware counters, CPU time and identity."""
