"""The page that `modeller build --report` writes."""
