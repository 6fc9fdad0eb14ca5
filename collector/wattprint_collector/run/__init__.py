"""Running a calibration: its worker processes, measurements, journal and final bundle."""
