"""The first pass over run logs, which finds the runs that can be counted apart from the rest."""
