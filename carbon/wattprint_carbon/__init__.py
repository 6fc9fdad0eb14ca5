"""The carbon emissions of a job's energy, for a place and a time.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
