"""Profiles, which hold one machine's fitted models: their format, lookup and evaluation."""
