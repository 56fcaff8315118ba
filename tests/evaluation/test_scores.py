import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.metrics import accuracy_score, jaccard_score, recall_score

from bench.evaluation import segmenter
from bench.evaluation.finetune import focal_loss
from bench.evaluation.metrics import count_pixels, summarise


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns_over_the_classes_present(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice([-1, 0, 2, 5], (4, 9, 9), p=[0.2, 0.6, 0.15, 0.05])
    predicted = np.where(rng.random(truth.shape) < 0.6, truth.clip(0), rng.integers(0, 4, truth.shape))
    counts = np.stack([count_pixels(*frame, 7) for frame in zip(truth, predicted, strict=True)])
    metrics = summarise(counts, "abcdefg")

    pair, present = (truth[truth >= 0], predicted[truth >= 0]), [0, 2, 5]
    iou = 100 * jaccard_score(*pair, labels=present, average=None)
    assert metrics.miou == pytest.approx(iou.mean())
    assert metrics.pixel_accuracy == pytest.approx(100 * accuracy_score(*pair))
    assert metrics.mean_accuracy == pytest.approx(100 * recall_score(*pair, labels=present, average="macro"))
    assert metrics.per_class_iou == pytest.approx(dict.fromkeys("bdeg") | dict(zip("acf", iou, strict=True)))


def test_the_loss_without_focus_is_weighted_cross_entropy():
    torch.manual_seed(0)
    logits, labels, weights = torch.randn(50, 4), torch.randint(-1, 4, (50,)), torch.rand(4)
    expected = F.cross_entropy(logits, labels, weights, ignore_index=-1)
    torch.testing.assert_close(focal_loss(logits, labels, weights, 0), expected)


def test_the_focal_loss_is_the_softmax_form():
    logits = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.3, 0.3, 0.4]]).log()
    expected = -(0.5**2 * np.log(0.5) + 0.9**2 * np.log(0.1)) / 2
    assert float(focal_loss(logits, torch.tensor([0, 1, -1]), torch.ones(3), 2)) == pytest.approx(expected)


@pytest.mark.parametrize(("label", "gamma"), [(-1, 2), (0, 0.5)], ids=["all void", "certain"])
def test_the_loss_and_its_gradient_stay_finite(label, gamma):
    logits = torch.tensor([[99.0, 0]], requires_grad=True)
    loss = focal_loss(logits, torch.tensor([label]), torch.ones(2), gamma)
    loss.backward()
    assert loss == 0
    assert logits.grad.abs().max() < 1e-20


@pytest.mark.parametrize("at_once", [1, 3 * 21 * 30, 2**25])
def test_taking_a_few_classes_at_a_time_gives_the_same_mask(monkeypatch, at_once):
    torch.manual_seed(0)
    logits = torch.randn(1, 7, 5, 6)
    monkeypatch.setattr(segmenter, "LOGITS_AT_ONCE", at_once)
    expected = F.interpolate(logits, (21, 30), mode="bilinear")[0].argmax(0)
    assert torch.equal(segmenter._upsampled_argmax(logits, (21, 30)), expected)
