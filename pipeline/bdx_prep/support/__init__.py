"""Plumbing that every stage shares: errors, the terminal, tables, workers and safe output files."""
