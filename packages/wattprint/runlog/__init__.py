"""The run log: writing it, and adding it up."""
