"""The shared look of wattprint's output: commands, terminal tables, charts and HTML pages."""
