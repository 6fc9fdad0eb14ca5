"""Hardware performance counters, such as instructions and cycles, read through perf or PAPI."""
