"""Data sets: their entries, and how their files are found, downloaded and described."""
