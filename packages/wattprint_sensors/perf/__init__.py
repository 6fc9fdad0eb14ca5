"""Linux's perf_event interface. Callers use `wattprint_sensors.counters`."""
