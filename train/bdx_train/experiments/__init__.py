"""Sweeps, and the tables of the two papers."""
