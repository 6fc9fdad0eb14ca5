"""How much CPU time a job uses, and how many CPUs it is allowed."""
