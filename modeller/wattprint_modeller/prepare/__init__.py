"""Step 1, preparing runs: loading and merging bundles, and dropping what cannot be used."""
