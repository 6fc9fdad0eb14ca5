"""Reading a machine's energy meters, hardware counters, CPU time and identity, and saved logs.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
