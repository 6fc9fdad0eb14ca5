"""The run log: appending tracked results to it, and adding them up into a report."""
