"""The power of a CUDA kernel, from a count of its PTX assembly instructions."""
