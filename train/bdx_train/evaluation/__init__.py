"""Scores, warnings and calibration of a trained network."""
