"""The other ways to build a profile (a published regression, K-NN), and checking any profile."""
