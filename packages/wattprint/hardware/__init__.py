"""From a machine to the profile that describes it: a calibrated one, or else the prior."""
