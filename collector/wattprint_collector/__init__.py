"""The collector: it measures workloads, or imports measurements, and signs them as a bundle.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""
