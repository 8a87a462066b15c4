"""Shuffled batches of 32 images, beside the usual DataLoaders on every core. Times are for one image."""

import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import zarr
from harness import Row, best, call
from PIL import Image

import bdx_prep
from bdx_prep.support.parallel import cores
from bdx_train.data.splits import select, spread
from bdx_train.data.stream import Stream

BATCH, PNG_FILES = 32, 2048


class PngFiles(torch.utils.data.Dataset):
    def __init__(self, folder):
        self.paths = sorted(folder.glob("*.png"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return np.array(Image.open(self.paths[index]))


class ZarrImages(torch.utils.data.Dataset):
    def __init__(self, path):
        self.images = zarr.open_array(f"{path}/image", mode="r")

    def __len__(self):
        return self.images.shape[0]

    def __getitem__(self, index):
        return self.images[index]


def stream(path: str, buffer_mb: int) -> Stream:
    store = bdx_prep.open_store(path)
    domain = select(store, ",".join(store.conditions), store.classes)
    return Stream(domain, batch=BATCH, seed=(0,), device=torch.device("cpu"), buffer=buffer_mb * 2**20)


def loaded(data) -> float:
    sampler = torch.utils.data.RandomSampler(data, num_samples=BATCH * 400)
    batches = iter(torch.utils.data.DataLoader(data, BATCH, sampler=sampler, num_workers=cores()))
    return best(lambda: sum(1 for _ in islice(batches, 100))) / (100 * BATCH)


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    return at_size(raw, scratch, large=False) + (at_size(raw, scratch, large=True) if large else [])


def at_size(raw: Path, scratch: Path, *, large: bool) -> list[Row]:
    store = bdx_prep.build("cwru", raw=raw, out=scratch / "batches.zarr", hop=50 if large else 500)
    (scratch / "png").mkdir(exist_ok=True)
    for number, image in enumerate(store.images(spread(len(store), PNG_FILES))):
        Image.fromarray(image).save(scratch / f"png/{number}.png")
    shards = list(Path(store.path, "image").glob("c.*"))
    peers = {
        "a DataLoader over PNG files": loaded(PngFiles(scratch / "png")),
        "a DataLoader over per-image zarr reads": loaded(ZarrImages(store.path)),
        "reading the shard files raw, in order": best(lambda: [len(path.read_bytes()) for path in shards]) / len(store),
    }
    found = []
    for buffer in (2048,) if large else (2048, 128):
        work = f"{len(store):,} images, {'resident' if stream(store.path, buffer).resident else 'streamed'}"
        setup = f"from batches import islice, stream; batches = stream({store.path!r}, {buffer}).batches()"
        seconds, peak = call(setup, "sum(1 for _ in islice(batches, 1000))", repeats=5)
        found += [Row(work, peer, seconds / (1000 * BATCH), theirs, peak) for peer, theirs in peers.items()]
    shutil.rmtree(store.path)
    return found
