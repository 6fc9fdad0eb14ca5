"""The values, file formats, parsers and statistics that every other package shares."""
