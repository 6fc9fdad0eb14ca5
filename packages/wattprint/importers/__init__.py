"""Turning the exports of Slurm, cloud bills and CodeCarbon into results in a run log."""
