"""The additivity test, which finds the counters whose counts add up when programs run in turn."""
