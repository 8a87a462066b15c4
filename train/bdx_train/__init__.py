"""Image stores to trained models and diagnoses. Names load on first use, so that commands start quickly."""

import os

import lazy_loader

# By default torch's threads spin while they wait for each other, and one busy core then slows a run tenfold.
# OpenMP reads this when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
