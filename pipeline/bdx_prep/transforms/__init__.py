"""Windows to images. A transform is a `Transform` in the registry, and a `Preprocessor` leads a recording to it.

Nothing here loads NumPy or Numba before an image is made, so that a store can be described and checked quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
