"""Sinks: the places where a window's steps, checkpoints and result go."""
