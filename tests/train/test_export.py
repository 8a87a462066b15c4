import numpy as np
import onnxruntime
import pytest
import torch

from bdx_prep import BdxError, transforms
from bdx_prep.dsp.windows import slice_windows
from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_train.export.onnx_file import LAYERS, to_onnx

SIGNAL = np.concatenate([simulate_signal(fault, rpm=1200, seconds=1, seed=3) for fault in ("inner", "normal", "outer")])


def awkward_windows(length):
    windows = slice_windows(SIGNAL, window=length, hop=6000)[:5].copy()
    windows[0] = 3.3
    windows[1] *= 1e-9
    windows[2] += 100
    return windows


def assert_same_images(ours, stored):
    difference = np.abs(ours.astype(int) - stored)
    assert difference.max() <= 1
    assert difference.mean() < 0.002
    assert np.abs(ours[3].astype(int) - stored[4]).mean() > 1


@pytest.mark.parametrize(
    ("name", "scale", "length"),
    [
        ("cwt", None, 1024),
        ("cwt", "linear", 301),
        ("stft", None, 2500),
        ("gadf", None, 1024),
        ("gadf", None, 301),
        ("spectrum", None, 1001),
    ],
)
def test_layers_make_the_stored_images(name, scale, length):
    transform, windows = transforms.get_transform(name, scale=scale), awkward_windows(length)
    ours = LAYERS[name](transform, length)(torch.from_numpy(windows)).numpy()
    assert_same_images(ours, transform.apply(windows, None))


@pytest.mark.parametrize(("name", "length"), [("orders", 4096), ("angles", 3001)])
def test_envelope_layers_make_the_stored_images(name, length):
    transform, windows = transforms.get_transform(name), awkward_windows(length)
    lines = np.array([transform.lines(rate=12_000, rpm=rpm, orders=ORDERS) for rpm in range(1200, 6000, 1000)])
    program = to_onnx(
        LAYERS[name](transform, length), [length], needs=transforms.TRANSFORMS[name].needs, outputs=["images"]
    )
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    (ours,) = session.run(None, {"windows": windows, "lines": lines})
    assert_same_images(ours, transform.apply(windows, lines))


def test_every_transform_can_be_exported():
    assert LAYERS.keys() == transforms.TRANSFORMS.built_in.keys()


def test_export_never_replaces_another_kind_of_file(run):
    with pytest.raises(BdxError, match=r"\.onnx"):
        run.export(run.path / "model.safetensors")


def test_export_keeps_a_users_model_and_follows_no_link(run, tmp_path):
    (tmp_path / "mine.onnx").write_text("mine")
    (tmp_path / "link.onnx").symlink_to("mine.onnx")
    for name in ("mine.onnx", "link.onnx"):
        with pytest.raises(BdxError, match="--overwrite"):
            run.export(tmp_path / name)
    assert (tmp_path / "mine.onnx").read_text() == "mine"
