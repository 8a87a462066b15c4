"""From an entry to a store."""
