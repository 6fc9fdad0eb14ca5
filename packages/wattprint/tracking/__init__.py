"""Tracking a running job: sensors in, a `TrackedResult` out."""
