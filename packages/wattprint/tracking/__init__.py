"""Tracking a running job: a source's usage is sampled, becomes energy, and goes to sinks."""
