"""Data sets: their entries, and how their files are found, downloaded and described."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
