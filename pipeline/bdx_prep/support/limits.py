"""Limits that the commands' help must know without loading NumPy."""

SHORTEST = 256  # samples in a window
LONGEST = 131_072
