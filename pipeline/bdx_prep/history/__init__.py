"""Baseline, alarm and trend over many recordings of one machine."""

from .results import ChannelTrend, Trend
from .watch import trend

__all__ = ["ChannelTrend", "Trend", "trend"]
