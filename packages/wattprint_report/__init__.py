"""The one look of wattprint's commands, terminal tables, charts and HTML pages."""
