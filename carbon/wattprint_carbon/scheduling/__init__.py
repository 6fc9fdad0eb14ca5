"""Choosing the start time or the region in which a job emits least."""
