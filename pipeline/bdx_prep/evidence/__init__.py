"""Physical evidence of a bearing fault: lines at its order in the envelope spectrum. See docs/envelope.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
