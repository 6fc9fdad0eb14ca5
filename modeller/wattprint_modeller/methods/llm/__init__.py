"""Profiles of language models: the runs, the fit, its validation and the gate."""
