"""The logs that nvidia-smi and tegrastats write, and the energy in them."""
