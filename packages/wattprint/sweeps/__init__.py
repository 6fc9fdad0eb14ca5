"""Sweeps: tracked trials over hyperparameters, and which configuration to choose."""
