"""Training objectives. A new one is one file, one line here, and its name in `settings.ADAPTATION`."""

from .base import Method
from .daan import Daan
from .dan import Dan
from .lmmd import Lmmd
from .mran import Mran

METHODS: dict[str, type[Method]] = {
    "lmmd": Lmmd,
    "dan": Dan,
    "daan": Daan,
    "mran": Mran,
    "spdsan": Lmmd,
    "rdsan": Lmmd,
    "source-only": Method,
    "fit": Method,
    "finetune": Method,
}
