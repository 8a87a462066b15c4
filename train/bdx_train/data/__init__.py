"""Splits, and the stream from shards to the device."""
