"""PTX, the assembly language of CUDA kernels, as counts of instructions by class."""
