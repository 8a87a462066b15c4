import math
from itertools import product

import pytest
import torch
from torch.nn import functional

from bdx_train import Step
from bdx_train.methods.adversary import reverse_gradient
from bdx_train.methods.daan import HIDDEN, local_weight
from bdx_train.methods.registry import METHODS

CLASSES, WIDTH, RAMP = 5, 288, torch.tensor(0.7, dtype=torch.float64)
LABELS = [0, 0, 1, 2, 2, 2, 4]  # class 3 is absent from the source
GUESSES = [0, 3, 2, 2]  # classes 1 and 4 are absent from the target


def step(features, logits, labels):
    return Step(None, None, features, logits, labels, torch.zeros_like(labels), RAMP, RAMP)


def make(name, **options):
    entry = METHODS[name]
    return entry.load()(entry.options(**options), width=WIDTH, classes=CLASSES, conditions=1).double()


@pytest.fixture
def outputs():
    torch.manual_seed(0)
    logits = torch.randn(11, CLASSES).double() + 5 * torch.eye(CLASSES)[LABELS + GUESSES]
    return step(torch.randn(11, WIDTH).double().requires_grad_(), logits.requires_grad_(), torch.tensor(LABELS))


def terms(name, outputs):
    return make(name).losses(outputs)


def literal_discrepancy(features, source, target):
    """One class of equation 8, with the weights of each domain normalised."""
    rows, count = features.tolist(), len(features)
    squared = [[math.dist(a, b) ** 2 for b in rows] for a in rows]
    bandwidth = sum(map(sum, squared)) / (count * (count - 1))

    def block(left, right):
        return sum(
            a * b * math.exp(-squared[i][j] / (m * bandwidth))
            for (i, a), (j, b), m in product(left, right, (0.25, 0.5, 1, 2, 4))
        )

    s = [(i, weight / sum(source)) for i, weight in enumerate(source)]
    t = [(len(source) + j, weight / sum(target)) for j, weight in enumerate(target)]
    return block(s, s) + block(t, t) - 2 * block(s, t)


@pytest.mark.parametrize("name", ["lmmd", "dan", "mran", "daan"])
def test_the_weight_scales_all_but_the_cross_entropy(name, outputs):
    once = make(name, weight=1)
    thrice = make(name, weight=3)
    thrice.load_state_dict(once.state_dict())
    plain = once.losses(outputs)
    ratios = {term: (value / plain[term]).item() for term, value in thrice.losses(outputs).items()}
    assert ratios.pop("cross_entropy") == 1
    assert list(ratios.values()) == pytest.approx([3] * max(len(ratios), 1))


def test_cross_entropy_reads_the_source_only(outputs):
    expected = -sum(outputs.logits[i].softmax(0)[label].log() for i, label in enumerate(LABELS)) / len(LABELS)
    assert {name: value.item() for name, value in terms("source-only", outputs).items()} == pytest.approx(
        {"cross_entropy": expected.item()}
    )


def test_lmmd_is_equation_8(outputs):
    soft = outputs.logits[7:].softmax(1).T.tolist()
    classes = [literal_discrepancy(outputs.features, [y == c for y in LABELS], soft[c]) for c in (0, 2)]
    loss = terms("lmmd", outputs)["lmmd"]
    assert loss.item() == pytest.approx(0.5 * 0.7 * sum(classes) / 2)
    assert loss > 0.01
    loss.backward()
    assert outputs.logits.grad is None


def test_dan_is_the_biased_mmd(outputs):
    expected = 0.7 * literal_discrepancy(outputs.features, [1] * 7, [1] * 4)
    assert terms("dan", outputs)["mmd"].item() == pytest.approx(expected)


def test_mran_sums_its_branches(outputs):
    expected = sum(
        literal_discrepancy(branch, [y == c for y in LABELS], [y == c for y in GUESSES]) / 2
        for branch, c in product(outputs.features.split([64, 64, 96, 64], 1), (0, 2))
    )
    assert terms("mran", outputs)["cmmd"].item() == pytest.approx(0.7 * expected)


def test_daan_weighs_its_discriminators(outputs):
    method = make("daan")
    method.errors[:] = torch.tensor([0.2, 0.4, 0.4, 0.4, 0.4, 0.9])
    weight, domains = 1.2 / (1.2 + 4 * 0.4 / 5), torch.tensor([0.0] * 7 + [1.0] * 4).double()
    first, _, second = method.discriminators
    features = (outputs.features - outputs.features.mean(0)) / (outputs.features.var(0, correction=0) + 1e-5).sqrt()
    losses = []
    for k, share in enumerate([torch.ones(11), *outputs.logits.softmax(1).T]):
        own = slice(k * HIDDEN, (k + 1) * HIDDEN)
        hidden = ((share[:, None] * features) @ first.weight[own, :, 0].T + first.bias[own]).relu()
        chance = (hidden @ second.weight[k, :, 0] + second.bias[k]).sigmoid()
        losses.append(functional.binary_cross_entropy(chance, domains).item())
    found = method.losses(outputs)
    assert found["global"].item() == pytest.approx((1 - weight) * losses[0])
    assert found["local"].item() == pytest.approx(weight * sum(losses[1:]) / CLASSES)


def test_gradient_reversal_reverses():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    passed = reverse_gradient(values, torch.tensor(0.5))
    passed.square().sum().backward()
    assert passed.tolist() == [1, -2]
    assert values.grad.tolist() == [-1, 2]


def test_daan_weight_stays_in_range():
    weights = [local_weight(torch.tensor(errors)).item() for errors in product((0.0, 0.3, 0.5, 0.8, 1.0), repeat=3)]
    assert all(0 <= weight <= 1 for weight in weights)
    assert {0, 0.5, 1} <= set(weights)
    assert local_weight(torch.tensor([0.5, 0.9, 0.5])) == 0.5


@pytest.mark.parametrize("name", ["lmmd", "dan", "mran", "daan"])
def test_equal_features_and_no_common_class_stay_finite(name):
    features = torch.ones(4, WIDTH, dtype=torch.float64, requires_grad=True)
    total = sum(terms(name, step(features, torch.eye(CLASSES).double()[:4], torch.tensor([0, 1]))).values())
    total.backward()
    assert total.isfinite()
    assert features.grad.isfinite().all()
