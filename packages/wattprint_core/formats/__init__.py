"""The files that wattprint writes and reads back: bundles, keys, run logs and runs CSVs."""
