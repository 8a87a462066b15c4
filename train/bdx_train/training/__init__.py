"""The settings of a run, its presets, and the training loop."""
