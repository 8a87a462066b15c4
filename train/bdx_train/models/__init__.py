"""Networks. `registry` lists them without torch, and `building` makes one from its `spec`."""
