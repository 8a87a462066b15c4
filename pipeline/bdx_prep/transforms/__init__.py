"""Windows to images. A transform is a `Transform` in the registry, and a `Preprocessor` leads a recording to it.

Nothing here loads NumPy or Numba before an image is made, so that a store can be described and checked quickly.
"""

from .base import Axis, Drawing, Transform
from .preprocessor import Prepared, Preprocessor
from .registry import TRANSFORMS, get_transform, register_transform, restore

__all__ = [
    "TRANSFORMS",
    "Axis",
    "Drawing",
    "Prepared",
    "Preprocessor",
    "Transform",
    "get_transform",
    "register_transform",
    "restore",
]
