"""The field's usual baselines, each against its paper's formula written out with loops."""

import math
from itertools import product
from statistics import covariance, fmean, pvariance

import numpy as np
import pytest
import torch

import bdx_train
from bdx_prep import BdxError
from bdx_train import Step
from bdx_train.methods.registry import METHODS

CLASSES = 3
WIDTH = 6
RAMP = 0.7
LABELS = [0, 0, 1, 2, 2, 2, 1]
CONDITIONS = [0, 1, 2, 0, 1, 2, 0]
SOURCE = range(7)
TARGET = range(7, 11)
ROWS = range(11)


def make(name, **options):
    entry = METHODS[name]
    return entry.load()(entry.options(**options), width=WIDTH, classes=CLASSES, conditions=3).double()


def step_of(features, logits):
    ramp = torch.tensor(RAMP, dtype=torch.float64)
    return Step(None, None, features, logits, torch.tensor(LABELS), torch.tensor(CONDITIONS), ramp, ramp)


@pytest.fixture
def step():
    torch.manual_seed(0)
    features = torch.randn(len(ROWS), WIDTH).double()
    logits = 3 * torch.randn(len(ROWS), CLASSES).double()
    return step_of(features.requires_grad_(), logits.requires_grad_())


def softmax(logits, temperature=1):
    powers = [math.exp(value / temperature) for value in logits.tolist()]
    return [power / sum(powers) for power in powers]


def certainty(probabilities):
    entropy = -sum(p * math.log(p) for p in probabilities)
    return 1 + math.exp(-entropy)


def standardised(features):
    return (features - features.mean(0)) / (features.var(0, correction=0) + 1e-5).sqrt()


def surprise(method, inputs, row):
    """The discriminator's negative log-likelihood of a row's true domain."""
    *inner, last = (layer for layer in method.discriminator if isinstance(layer, torch.nn.Linear))
    for layer in inner:
        inputs = (layer.weight @ inputs + layer.bias).relu()
    of_target = (last.weight[0] @ inputs + last.bias[0]).sigmoid()
    return -(of_target if row in TARGET else 1 - of_target).log()


def assert_adversarial(method, step, expected):
    """The discriminator descends on the loss, and the features ascend at the ramp's strength."""
    found = method.penalties(step)["domain"]
    assert found.item() == pytest.approx(expected.item())
    wanted = [step.features, method.discriminator[0].weight]
    features, weights = torch.autograd.grad(expected, wanted)
    found.backward()
    assert features.abs().max() > 1e-4
    torch.testing.assert_close([tensor.grad for tensor in wanted], [-RAMP * features, weights])
    assert step.logits.grad is None


def test_dann(step):
    method = make("dann", weight=3)
    features = standardised(step.features)
    assert_adversarial(method, step, 3 * sum(surprise(method, features[row], row) for row in ROWS) / len(ROWS))


def test_cdan(step):
    method = make("cdan", weight=3)
    features = standardised(step.features)

    def weighted_mean(rows):
        total = 0
        for row in rows:
            probabilities = softmax(step.logits[row])
            outer = torch.cat([p * features[row] for p in probabilities])
            total += certainty(probabilities) * surprise(method, outer, row)
        return total / sum(certainty(softmax(step.logits[row])) for row in rows)

    assert_adversarial(method, step, 3 * (weighted_mean(SOURCE) + weighted_mean(TARGET)) / 2)


def test_coral(step):
    source = step.features[:7].T.tolist()
    target = step.features[7:].T.tolist()
    entries = product(range(WIDTH), repeat=2)
    squares = sum((covariance(source[i], source[j]) - covariance(target[i], target[j])) ** 2 for i, j in entries)
    found = make("coral", weight=3).penalties(step)["coral"]
    assert found.item() == pytest.approx(3 * RAMP * squares / (4 * WIDTH**2))


def test_jmmd(step):
    features = step.features.tolist()
    bandwidth = fmean(math.dist(features[i], features[j]) ** 2 for i, j in product(ROWS, ROWS) if i != j)

    def kernel(i, j):
        distance = math.dist(features[i], features[j]) ** 2
        on_features = sum(math.exp(-distance / (factor * bandwidth)) for factor in (0.25, 0.5, 1, 2, 4))
        return on_features * math.exp(-(math.dist(softmax(step.logits[i]), softmax(step.logits[j])) ** 2) / 1.68)

    def mean(left, right):
        return fmean(kernel(i, j) for i, j in product(left, right))

    expected = mean(SOURCE, SOURCE) + mean(TARGET, TARGET) - 2 * mean(SOURCE, TARGET)
    assert make("jmmd", weight=3).penalties(step)["jmmd"].item() == pytest.approx(3 * RAMP * expected)


def test_mcc(step):
    rows = [softmax(step.logits[row], temperature=2) for row in TARGET]
    weights = [len(rows) * certainty(row) / sum(map(certainty, rows)) for row in rows]

    def confusion(a, b):
        return sum(weight * row[a] * row[b] for weight, row in zip(weights, rows, strict=True))

    classes = range(CLASSES)
    shares = [confusion(a, b) / sum(confusion(a, c) for c in classes) for a, b in product(classes, classes) if a != b]
    found = make("mcc", weight=3, temperature=2).penalties(step)["mcc"]
    assert found.item() == pytest.approx(3 * RAMP * sum(shares) / CLASSES)


def risks(step):
    losses = [-math.log(softmax(step.logits[row])[LABELS[row]]) for row in SOURCE]
    return [fmean(losses[row] for row in SOURCE if CONDITIONS[row] == condition) for condition in range(3)]


def test_groupdro_moves_its_weights_at_every_step(step):
    method = make("groupdro", step_size=0.5)
    weights = np.full(3, 1 / 3)
    for _ in range(3):
        weights *= np.exp(0.5 * np.array(risks(step)))
        weights /= weights.sum()
        (found,) = method.losses(step).values()
        assert found.item() == pytest.approx(weights @ risks(step))
    assert found.item() > 1.05 * fmean(risks(step))
    assert method.state_dict()["log_weights"].softmax(0).tolist() == pytest.approx(weights)


def test_vrex(step):
    found = {name: value.item() for name, value in make("vrex", weight=3).losses(step).items()}
    assert found == pytest.approx({"cross_entropy": fmean(risks(step)), "variance": 3 * RAMP * pvariance(risks(step))})


@pytest.mark.parametrize("name", ["dann", "cdan", "coral", "jmmd", "mcc", "groupdro", "vrex"])
def test_equal_features_and_one_sure_class_stay_finite(name):
    features = torch.ones(len(ROWS), WIDTH).double().requires_grad_()
    logits = torch.tensor([[1e4, 0, 0]] * len(ROWS)).double().requires_grad_()
    total = sum(make(name).losses(step_of(features, logits)).values())
    total.backward()
    assert total.isfinite()
    assert all(tensor.grad is None or tensor.grad.isfinite().all() for tensor in (features, logits))


@pytest.fixture
def train(stores, tmp_path):
    def short(method, transform="cwt", **options):
        defaults = {"src": 1200, "tgt": 1800, "steps": 8, "batch": 8, "report": False, "device": "cpu"}
        return bdx_train.train(method, store=stores(transform), out=tmp_path / method, **defaults | options)

    return short


def test_adabn_is_source_only_with_the_targets_statistics(train, stores):
    plain = train("source-only").model
    run = train("adabn")
    adapted = run.model
    assert run.metrics.adapted
    torch.testing.assert_close(dict(adapted.named_parameters()), dict(plain.named_parameters()), rtol=0, atol=0)

    target = bdx_train.datasets(stores("cwt"), src=1200, tgt=1800, as_stored=True).target
    layers = [layer for layer in adapted.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    inputs = {}
    for layer in layers:
        layer.register_forward_pre_hook(inputs.__setitem__)
    with torch.no_grad():
        adapted(torch.stack([image for image, _ in target]))
    assert len(layers) == 4
    for layer in layers:
        variance, mean = torch.var_mean(inputs[layer][0], dim=(0, 2, 3))
        assert ((layer.running_mean - mean).abs() / variance.sqrt()).max() < 0.02
        torch.testing.assert_close(layer.running_var, variance, rtol=0.03, atol=0)


def test_adabn_refuses_a_network_without_batch_normalisation(train):
    with pytest.raises(BdxError, match="angle-net does not have"):
        train("adabn", "angles")


@pytest.mark.parametrize("name", ["groupdro", "vrex"])
def test_one_source_condition_is_refused(train, name):
    with pytest.raises(BdxError, match="--src 0,1,2"):
        train(name)
