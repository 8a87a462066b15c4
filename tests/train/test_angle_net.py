import torch

import bdx_train
from bdx_prep.transforms.angles import SHAPE
from bdx_train.models.angle_net import AngleNet
from bdx_train.models.spec import ModelSpec


def test_the_default_network_of_angle_images_carries_over_to_another_speed(stores, tmp_path):
    options = {"store": stores("angles"), "src": 1200, "tgt": 1800, "steps": 100, "device": "cpu", "report": False}
    run = bdx_train.train("source-only", out=tmp_path / "run", **options)
    assert isinstance(run.model, AngleNet)
    assert run.metrics["accuracy"] > 0.9


def test_only_the_shape_of_a_row_counts_and_not_its_band():
    torch.manual_seed(0)
    network = AngleNet(ModelSpec("angle-net", [None] * 3, list(SHAPE))).eval()
    rows = torch.randint(-60, 60, (2, *SHAPE))
    features = network.features((128 + rows).byte())
    assert torch.allclose(features, network.features((128 + 2 * rows.flip(1)).byte()), atol=1e-3)
    assert not torch.allclose(features, network.features((128 + rows.flip(2)).byte()), atol=1e-2)
    assert network(torch.full((1, *SHAPE), 128, dtype=torch.uint8)).isfinite().all()
