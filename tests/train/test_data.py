from itertools import islice, product

import numpy as np
import pytest
import torch

import bdx_prep
from bdx_prep.dsp.windows import add_noise
from bdx_train.data import splits
from bdx_train.data.images import Augmentation, read_images
from bdx_train.data.stream import Stream
from bdx_train.data.task import make_task
from bdx_train.settings import Regime, TrainSettings


@pytest.fixture
def store(stores):
    return bdx_prep.open_store(stores("cwt"))


@pytest.fixture
def domain(store):
    return splits.select(store, "1200,1800", store.classes)


def test_blocked_parts_share_no_sample(store, domain):
    split = splits.blocked(domain)
    for recording in range(len(store.recordings)):
        training, validation, test = (
            store.offset[part.indices[store.recording[part.indices] == recording]] for part in vars(split).values()
        )
        assert training.max() + store.window <= validation.min()
        assert validation.max() + store.window <= test.min()
    assert [len(part) / len(domain) for part in vars(split).values()] == pytest.approx([0.7, 0.1, 0.2], abs=0.03)


def test_short_files_are_dealt_whole(tmp_path):
    rng, config = np.random.default_rng(0), tmp_path / "datasets.yaml"
    config.write_text('short: {raw: ., files: "{label}_{condition}_*.npy", rate: 8000, window: 256, hop: 100}')
    for label, condition, number in product(["inner", "normal"], "abc", range(15)):
        np.save(tmp_path / f"{label}_{condition}_{number}.npy", rng.normal(size=500))
    store = bdx_prep.build("short", config=config, transform="gadf", out=tmp_path / "short.zarr")
    with pytest.raises(bdx_prep.BdxError, match="--protocol recording"):
        make_task(Regime.SUPERVISED, TrainSettings(cond="a"), store, store)

    def files(conditions):
        task = make_task(Regime.SUPERVISED, TrainSettings(cond=conditions, protocol="recording"), store, store)
        return [set(store.recording[part.indices]) for part in (*task.training, *task.validation, task.test)]

    every = files("a,b,c")
    assert sum(map(len, every)) == len(set.union(*every)) == 90
    assert [len(part) / 90 for part in every] == pytest.approx([0.7, 0.1, 0.2], abs=0.15)  # 3 sigma
    assert all(some < part for some, part in zip(files("a"), every, strict=True))


def test_the_papers_splits(domain):
    thirds = splits.random_thirds(domain, seed=0)
    assert [len(part) / len(domain) for part in vars(thirds).values()] == pytest.approx([0.7, 0.2, 0.1], abs=0.01)
    assert len({index for part in vars(thirds).values() for index in part.indices}) == len(domain)
    assert not np.array_equal(thirds.test.indices, splits.random_thirds(domain, seed=1).test.indices)
    fixed = splits.fixed_test(domain)
    assert np.bincount(fixed.test.labels).tolist() == [80] * 4
    assert not set(fixed.test.indices) & set(fixed.training.indices)


def test_few_windows_are_spread_over_the_classes(domain):
    assert sorted(np.bincount(splits.few(domain, 10, seed=0).labels)) == [2, 2, 3, 3]
    with pytest.raises(bdx_prep.BdxError, match="from 4"):
        splits.few(domain, 3, seed=0)


@pytest.mark.parametrize("protocol", ["blocked", "paper"])
def test_target_labels_are_masked(store, protocol):
    task = make_task(Regime.ADAPTATION, TrainSettings(src=1200, tgt=1800, protocol=protocol), store, store)
    assert (task.training[1].labels == -1).all()
    assert (task.validation[1].labels == -1).all()
    assert (task.test.labels >= 0).all()
    assert bool(set(task.test.indices) & set(task.training[1].indices)) == (protocol == "paper")


def test_classes_are_matched_by_name(store):
    domain = splits.select(store, "1200", ["OUTER", "normal"])
    pairs = {(store.classes[own], label) for own, label in zip(store.label[domain.indices], domain.labels, strict=True)}
    assert pairs == {("outer", 0), ("normal", 1), ("inner", -1), ("ball", -1)}


@pytest.mark.parametrize("buffer", [2**30, 12 * 2**20])
def test_a_stream_mixes_classes_covers_the_domain_and_resumes(store, domain, buffer):
    def take(start, count):
        stream = Stream(domain, batch=32, seed=(3,), device=torch.device("cpu"), buffer=buffer)
        assert stream.resident == (buffer == 2**30)
        return list(islice(stream.batches(start), count))

    truth = {image.tobytes(): label for image, label in zip(store.images(domain.indices), domain.labels, strict=True)}
    batches = take(0, 70)
    seen = [(image.numpy().tobytes(), label) for batch in batches for image, label in zip(*batch[:2], strict=True)]
    assert all(truth[image] == label for image, label in seen)
    assert len({image for image, _ in seen}) > 0.99 * len(domain)
    assert len({image for image, _ in seen[:640]}) == 640
    assert all(len(labels.unique()) >= 3 for _, labels, _ in batches)
    assert all(torch.equal(a[0], b[0]) for a, b in zip(batches[37:], take(37, 33), strict=True))


def test_noise_has_the_asked_level_and_changes_the_images(store, domain):
    windows = store.signals(range(50)) + 100
    noise = add_noise(windows, snr=2, rng=np.random.default_rng(0)) - windows
    assert 10 * np.log10(windows.var(axis=1) / noise.var(axis=1)).mean() == pytest.approx(2, abs=0.1)
    clean, faint, loud = (read_images(domain[:4], Augmentation(snr)).astype(int) for snr in (None, 100, 0))
    assert np.abs(faint - clean).max() <= 1 < np.abs(loud - clean).mean()


def test_a_balanced_stream_draws_a_rare_class_as_often_as_the_others(domain):
    domain = domain[(domain.labels > 0) | (np.arange(len(domain)) % 20 == 0)]

    def share_of_the_rare_class(**options):
        batches = Stream(domain, batch=16, seed=(0,), device=torch.device("cpu"), buffer=2**30, **options).batches()
        return np.mean([next(batches)[1].numpy() == 0 for _ in range(100)])

    assert share_of_the_rare_class() < 0.03
    assert share_of_the_rare_class(balance=True) == pytest.approx(0.25, abs=0.04)
