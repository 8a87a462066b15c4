from .examine import envelope as envelope
from .examine import envelope_by_channel as envelope_by_channel
from .files import Examined as Examined
from .files import envelope_files as envelope_files
from .result import Comb as Comb
from .result import Evidence as Evidence
from .trace import Trace as Trace
