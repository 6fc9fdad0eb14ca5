"""Step 4, the page that `modeller build --report` writes."""
