"""Physical evidence of a bearing fault: lines at its order in the envelope spectrum. See docs/envelope.md."""

from .examine import envelope, envelope_by_channel
from .result import Comb, Evidence

__all__ = ["Comb", "Evidence", "envelope", "envelope_by_channel"]
