"""The models that turn a job's usage into joules with an interval.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
