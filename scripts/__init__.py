"""The scripts behind `make`, which derive the shipped tables and profiles from public data."""
