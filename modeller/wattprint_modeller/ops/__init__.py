"""Joules per operation, from the chains that `collector calibrate --ops` measured."""
