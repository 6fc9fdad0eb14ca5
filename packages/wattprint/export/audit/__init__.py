"""What a report states for an audit: its scope, subtotals, sources, exclusions and method."""
