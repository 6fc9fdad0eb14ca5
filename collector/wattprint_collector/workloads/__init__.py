"""The workloads that a calibration runs. Only workers import the modules that do the work."""
