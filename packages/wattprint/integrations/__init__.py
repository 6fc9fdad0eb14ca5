"""Callbacks for training libraries, and an IPython magic. Each imports its own library."""
