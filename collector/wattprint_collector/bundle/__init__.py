"""Turning a calibration's finished runs into a bundle, and checking them."""
