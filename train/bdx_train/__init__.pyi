from .diagnosis.result import Diagnosis as Diagnosis
from .experiments.grid import sweep as sweep
from .experiments.papers import reproduce as reproduce
from .experiments.single import train as train
from .runs import Run as Run
from .runs import load_run as load_run
