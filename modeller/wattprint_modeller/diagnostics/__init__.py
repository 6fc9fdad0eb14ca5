"""Statistical checks of a fit, each with what to recalibrate if it fails."""
