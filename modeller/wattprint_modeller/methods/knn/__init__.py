"""Fitting GPU power to PTX instruction counts by K nearest neighbours."""
