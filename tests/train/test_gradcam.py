"""Grad-CAM points at what decided, and reaches both pages."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy.ndimage import center_of_mass
from torch import nn

import bdx_train
from bdx_prep.transforms import TRANSFORMS
from bdx_train.cli import main
from bdx_train.evaluation.gradcam import grad_cam
from bdx_train.models.building import build_model
from bdx_train.models.network import Network
from bdx_train.models.plain import Plain
from bdx_train.models.spec import ModelSpec
from bdx_train.report.heat import draw_grad_cam, draw_heat

PATCH = 12  # pixels
CELL = 16  # pixels: no network here has a finer map


def spec_of(name, shape):
    return ModelSpec(name=name, faults=[None, None], image_shape=list(shape), image_size=None, kernels="3,5", neck=None)


def plain(module, shape):
    encoder = Plain(lambda: module, spec_of("mine", shape))
    return Network(encoder, encoder.neck(), 2)


def planted(rng, count, shape, rows):
    """Return noise in which every second image has a bright patch, and the middles of those as (y, x)."""
    images = rng.integers(60, 120, (count, *shape), dtype=np.uint8)
    corners = np.column_stack([rng.choice(rows, count), rng.integers(0, shape[1] - PATCH, count)])[1::2]
    for image, (y, x) in zip(images[1::2], corners, strict=True):
        image[y : y + PATCH, x : x + PATCH] = 240
    return images, corners + np.minimum(PATCH, shape) / 2


def strided(kernel):
    sizes = {"kernel_size": kernel, "stride": 2, "padding": tuple(side // 2 for side in kernel)}
    return nn.Sequential(
        *(part for a in (1, 8, 8, 8) for part in (nn.Conv2d(a, 8, **sizes), nn.BatchNorm2d(8), nn.ReLU()))
    )


@pytest.mark.parametrize(
    ("make", "shape", "rows"),
    [
        (lambda shape: build_model(spec_of("compact", shape)), (224, 224), [40, 170]),
        (lambda shape: build_model(spec_of("sa-msdscnn", shape)), (72, 90), range(60)),
        (lambda shape: plain(strided((3, 3)), shape), (64, 96), range(52)),
        (lambda shape: plain(strided((1, 3)), shape), (1, 256), [0]),
    ],
    ids=["compact", "sa-msdscnn", "plain", "one row"],
)
def test_it_points_at_a_planted_patch(make, shape, rows):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    model = make(shape)
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(60):
        logits = model(torch.from_numpy(planted(rng, 16, shape, rows)[0]))
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.arange(16) % 2).backward()
        optimiser.step()
    images, middles = planted(rng, 80, shape, rows)
    with torch.inference_mode():
        heat = grad_cam(model, images[1::2])
    centres = np.array([center_of_mass(one * (one > 0.5)) for one in heat])
    found = (centres + 0.5) * shape / heat.shape[1:]
    assert np.mean(np.abs(found - middles).max(axis=1) <= CELL) >= 0.9
    assert np.mean(np.abs(found - np.roll(middles, 1, axis=0)).max(axis=1) <= CELL) < 0.4
    assert abs(np.median(found - middles, axis=0)[1]) < 4  # a map stretched evenly would be half a cell late


@pytest.mark.parametrize("last", [nn.Flatten(), nn.Flatten(2), nn.AdaptiveAvgPool2d(1)])
def test_features_that_do_not_lie_over_the_image_have_none(last):
    model = plain(nn.Sequential(nn.Conv2d(1, 2, 4, 4), last), (16, 16))
    assert grad_cam(model, np.ones((1, 16, 16), np.uint8)) is None


def test_heat_lies_on_the_axes_of_its_image():
    axes = Figure().add_subplot()
    draw_heat(axes, np.zeros((224, 224), np.uint8), np.eye(7), transform=TRANSFORMS["cwt"], rate=12_000, window=1024)
    image, heat = axes.images
    assert list(heat.get_extent()) == list(image.get_extent())
    assert "Hz" in axes.get_ylabel()


def test_the_runs_page_has_it_without_torch_or_the_store(run, tmp_path):
    script = (
        "import sys, bdx_train; from bdx_train.report.run_page import write_report;"
        "write_report(bdx_train.load_run(sys.argv[1]), sys.argv[2]); assert not {'torch', 'zarr'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, run.path, tmp_path], check=True)
    assert 'alt="Grad-CAM' in (tmp_path / "report.html").read_text(encoding="utf-8")
    samples = run.samples()
    assert [run.predictions()[row]["predicted"] for row in samples["heat_rows"]] == run.classes
    assert samples["heat"] == pytest.approx(grad_cam(run.model, samples["heat_images"]), abs=1e-4)


def test_a_prediction_has_it_in_its_result_and_its_page(run, rig, tmp_path):
    file = next(rig.parent.rglob(run.config.recordings[0].file))
    words = ["predict", run.path, file, "--grad-cam", "--json", "--report", tmp_path / "page.html"]
    (result,) = json.loads(CliRunner().invoke(main, list(map(str, words))).stdout)
    explained = run.explain(run.predict(file)[0])
    assert np.array(result["grad_cam"]["heat"]) == pytest.approx(explained.heat, abs=0.006)
    assert (explained.heat.max(), result["grad_cam"]["class"]) == (1, explained.closest)
    assert f"speaks for {explained.closest}" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_each_curve_keeps_its_own_axis(stores, tmp_path):
    options = {"steps": 40, "batch": 16, "device": "cpu", "report": False}
    run = bdx_train.train("fit", store=stores("raw"), cond=1200, out=tmp_path, **options)
    panels = draw_grad_cam(run).axes
    assert len({axes.get_ylim() for axes in panels}) > 1
    assert all(axes.yaxis.get_visible() for axes in panels)


def test_a_network_without_a_feature_map_says_so(stores, rig, tmp_path):
    run = bdx_train.train("fit", store=stores("angles"), cond=1200, steps=2, device="cpu", out=tmp_path / "run")
    assert "has no feature map" in (run.path / "report.html").read_text(encoding="utf-8")
    explained = run.explain(run.predict(next(rig.parent.rglob(run.config.recordings[0].file)))[0])
    assert explained.heat is None
    assert "has no feature map" in explained.summary()["grad_cam"]["note"]
