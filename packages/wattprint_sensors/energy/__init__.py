"""The sources of energy readings. Callers use `wattprint_sensors.meters`."""
