"""Preparing runs for a fit: loading and merging bundles, and dropping what cannot be used."""
