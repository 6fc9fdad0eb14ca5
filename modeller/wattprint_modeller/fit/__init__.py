"""Fitting linear energy models, and choosing their terms and counters."""
