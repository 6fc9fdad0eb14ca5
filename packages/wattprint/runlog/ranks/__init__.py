"""Merging the ranks of a distributed job, so that the hardware they share counts once."""
