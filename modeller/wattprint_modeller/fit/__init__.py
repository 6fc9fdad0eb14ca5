"""Step 2, fitting linear energy models, and choosing their terms and counters."""
