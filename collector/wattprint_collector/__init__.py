"""Calibration workloads and plans, and CSV import: all that ends in a bundle."""
