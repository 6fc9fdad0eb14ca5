"""The thesis regression and K nearest neighbours, and the gate for a profile of any method."""
