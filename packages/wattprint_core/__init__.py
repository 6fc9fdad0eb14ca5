"""Run, Bundle, Profile and Estimate, their files, and the arithmetic that applies a profile."""
