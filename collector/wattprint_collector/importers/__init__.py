"""Importers that turn measurements made elsewhere into calibration runs."""
