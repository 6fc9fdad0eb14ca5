"""Reading a machine's energy meters, hardware counters, CPU time and identity, and saved logs."""
