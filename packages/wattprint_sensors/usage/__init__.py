"""Usage sources: the CPU time and CPUs of a process tree, a command or the whole machine."""
