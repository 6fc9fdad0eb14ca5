"""GPU power from PTX instruction counts, by K nearest neighbours."""
