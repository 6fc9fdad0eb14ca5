"""The HTTP service behind `estimate serve`."""
