"""Usage sources: the CPU time and CPUs of a process tree, a cgroup or the whole machine."""
