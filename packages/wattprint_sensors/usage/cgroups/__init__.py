"""A machine's cgroups: their CPU time, and the containers, pods, units and jobs in them."""
