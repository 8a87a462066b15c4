"""Plumbing that every stage shares: errors, the terminal, tables, workers and safe output files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
