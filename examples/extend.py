"""A transform, a network and a loss of one's own, swept against LMMD. Run it with: python examples/extend.py FOLDER"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

import bdx_prep
import bdx_train
from bdx_prep.simulate import simulate_rig


@bdx_prep.register_transform
def log_spectrum(windows):
    """(n, samples) -> (n, bins), about each window's mean level."""
    levels = np.log(np.abs(np.fft.rfft(windows * np.hanning(windows.shape[1]))) + 1e-9)
    return levels - levels.mean(axis=1, keepdims=True)


@bdx_train.register_model("perceptron")
def perceptron():
    """(n, channels, y, x) -> features. bdx adds the last layer."""
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(64), nn.BatchNorm1d(64), nn.ReLU())


@dataclass(frozen=True)
class MomentOptions:
    weight: float = 1.0


@bdx_train.register_method("moments", options=MomentOptions)
class Moments(bdx_train.Method):
    """Match the means and the variances of the two domains' features."""

    def penalties(self, step):
        means = step.source_features.mean(dim=0) - step.target_features.mean(dim=0)
        variances = step.source_features.var(dim=0) - step.target_features.var(dim=0)
        return {"moments": self.options.weight * step.ramp * (means.square() + variances.square()).mean()}


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/extend")
    store = bdx_prep.build("demo", config=simulate_rig(folder), transform="log_spectrum", out=folder / "demo.zarr")
    table = bdx_train.sweep(
        ["moments", "lmmd"],
        store=store,
        backbone="perceptron",
        grid={"weight": [0.5, 5]},
        steps=100,
        seeds=1,
        workers=2,
        out=folder / "sweep",
    )
    print((folder / "sweep/sweep.md").read_text(encoding="utf-8"))
    sys.exit(bool(table.failures))
