"""The values, file formats, parsers and statistics that every other package shares.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
