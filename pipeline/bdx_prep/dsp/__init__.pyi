from . import demodulation as demodulation
from .quality import Quality as Quality
from .quality import check_signal as check_signal
from .quality import lost_band as lost_band
from .whitening import BLOCK as BLOCK
from .windows import add_noise as add_noise
from .windows import resample as resample
from .windows import slice_windows as slice_windows
