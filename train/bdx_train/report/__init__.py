"""Figures and self-contained HTML pages. Nothing here imports torch."""
