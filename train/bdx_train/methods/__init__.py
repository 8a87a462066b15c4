"""Training objectives. `registry` lists them without importing any, so that the commands start without torch."""
