"""A command as it would run on another git commit, in a temporary checkout."""
