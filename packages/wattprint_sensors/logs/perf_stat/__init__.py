"""The reader for the output of `perf stat`."""
