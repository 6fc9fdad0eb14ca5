"""The carbon emissions of a job's energy, for a place and a time."""
