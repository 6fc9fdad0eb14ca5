"""The output formats of a run-log report: a table, CSV, HTML and statements for publication."""
