"""What a statistician would check in a fit, and what to recalibrate if a check fails."""
