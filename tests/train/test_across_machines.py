"""A source and a target whose classes have other names."""

import json

import numpy as np
import pytest

import bdx_prep
import bdx_train

SMALL = {"steps": 30, "batch": 16, "device": "cpu", "preset": "compact"}
TONES = {"normal": 500, "inner": 2000, "outer": 4000, None: 1000}  # Hz


def machine(folder, name, faults, *, stated=True):
    """Build a store with the condition `name`, in which each fault type is a tone."""
    rng = np.random.default_rng(list(name.encode()))
    for label, fault in faults.items():
        tone = np.sin(2 * np.pi * TONES[fault] / 12_000 * np.arange(24_000))
        np.save(folder / f"{label}_{name}.npy", tone + rng.normal(0, 0.3, len(tone)))
    classes = {label: {"fault": fault} if fault and stated else None for label, fault in faults.items()}
    entry = {"raw": ".", "rate": 12_000, "classes": classes}
    entry["files"] = [{"file": f"{label}_{name}.npy", "label": label, "condition": name} for label in faults]
    (folder / f"{name}.yaml").write_text(json.dumps({name: entry}))
    return bdx_prep.build(name, config=folder / f"{name}.yaml", out=folder / f"{name}.zarr")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    lab = machine(folder, "lab", {"ok": "normal", "IR7": "inner", "IR14": "inner", "OR7": "outer", "rub": None})
    plant = machine(folder, "plant", {"outer": "outer", "inner": "inner", "good": "normal"})
    return {"store": lab, "tgt_store": plant}


def test_names_that_differ_say_how_to_match_and_evaluate_can(machines, tmp_path):
    run = bdx_train.train("source-only", src="lab", tgt="plant", out=tmp_path, report=False, **machines, **SMALL)
    assert run.metrics.accuracy is None
    assert "are of no class of the model" in run.metrics.summary
    assert "add --match fault" in run.metrics.warnings[0]
    pooled = run.evaluate(match="fault", device="cpu")
    assert pooled.classes == ["normal", "inner", "outer", "rub"]
    assert pooled.recall == [1, 1, 1, None]
    assert "not scored" not in " ".join(pooled.warnings)


def test_a_sweep_matches_by_fault_type_into_a_second_store(machines, tmp_path, in_process):
    options = {"match": "fault", "seeds": 1, "out": tmp_path, **machines, **SMALL}
    table = bdx_train.sweep(["source-only", "fit"], hold_out="each", **options)
    assert not table.failures
    assert [table.score("accuracy", method, "lab→plant").mean for method in table.methods] == [1, 1]
    assert "Classes are fault types" in table.caption
    assert table.tested.recordings == 3
    transfer, fit = table.outcomes.values()
    assert (transfer.classes, fit.config.store.dataset) == (["normal", "inner", "outer", "rub"], "plant")
    assert transfer.evaluate(device="cpu").confusion == transfer.metrics.confusion


def test_datasets_pool_the_classes_of_a_fault_type(machines):
    splits = bdx_train.datasets(**machines, src="lab", tgt="plant", match="fault")
    normal, inner, outer, rub = np.bincount(splits.source.labels)
    assert inner == 2 * normal == 2 * outer == 2 * rub
    assert set(splits.target.labels) == {-1}


def test_a_store_without_fault_types_is_refused_with_the_remedy(machines, tmp_path):
    bare = machine(tmp_path, "bare", {"a": "inner", "b": "outer"}, stated=False)
    with pytest.raises(bdx_prep.BdxError, match="needs fault types"):
        bdx_train.datasets(bare, src="bare", tgt="plant", tgt_store=machines["tgt_store"], match="fault")
