"""The steps of `make prior`, which fits the server prior to public data."""
