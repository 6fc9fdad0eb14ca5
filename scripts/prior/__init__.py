"""The steps of `make prior`."""
