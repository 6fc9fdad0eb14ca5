"""The shared look of wattprint's output: commands, terminal tables, charts and HTML pages.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
