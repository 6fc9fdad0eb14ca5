"""Countries, regions and cloud regions, and the names that people and grid services give them."""
