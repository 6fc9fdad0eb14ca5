"""The prior: a profile made from the catalogue, for a machine that nobody has calibrated."""
