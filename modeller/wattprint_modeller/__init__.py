"""From bundles to a profile with a measured error."""
