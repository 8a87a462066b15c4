"""The peer of `bdx-train predict`: PyWavelets' images through the same network, on every core. It gives labels only."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from build_peer import images, load

import bdx_train


def script(run: str, files: str) -> list[int]:
    model = bdx_train.load_run(run).model
    torch.set_num_threads(1)

    @torch.inference_mode()
    def label(path: Path) -> int:
        windows = load(path)
        blocks = np.split(windows, range(64, len(windows), 64))
        return int(torch.cat([model(torch.from_numpy(images(block))) for block in blocks]).softmax(1).mean(0).argmax())

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(label, [*Path(files).rglob("*.mat"), *Path(files).rglob("*.csv")] or [Path(files)]))
