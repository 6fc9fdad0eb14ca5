"""The modeller: from signed bundles of runs to a profile with a measured error.

Data flows through `prepare`, `fit`, `validate` and `report`, and each imports only those before it.
`build_profile` runs the first three. `additivity` decides which counters may be used, and
`diagnostics` checks the result. `methods` and `ops` are other ways to model the same runs.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
