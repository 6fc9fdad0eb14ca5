"""Energy meters of CPUs, whole machines and GPUs, with one module for each interface."""
