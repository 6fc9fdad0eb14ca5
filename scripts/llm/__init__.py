"""The public measurements of language models, their profiles, and the peers' formulas."""
