"""Parsers for what people type and save: numbers, units, times and CSV tables."""
