"""What a calibration runs. Only the workers import the modules that do the work."""
