"""Running a calibration: its worker processes, measurements and journal."""
