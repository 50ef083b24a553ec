import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from voxtide import VoxtideError
from voxtide.learn import class_weights, occupancy_loss
from voxtide.learn.overlap import BINS, EXACT_VOXELS


def case(*shape, sure=2.0):
    """Mostly free, a fifth ignored, and class 3 never true."""
    torch.manual_seed(0)
    target = torch.randint(1, 3, shape) * (torch.rand(shape) < 0.2)
    logits = torch.randn(*shape, 4) * 2 + sure * functional.one_hot(target, 4)
    target[torch.rand(shape) < 0.2] = 255
    return logits.movedim(-1, 1).double().requires_grad_(), target


def by_class(logits, target):
    counted = target != 255
    probability, labels = logits.softmax(1).movedim(1, -1)[counted], target[counted]
    return [(probability[:, k], (labels == k).double()) for k in labels.unique()]


def slow_lovasz(logits, target):
    terms = []
    for probability, truth in by_class(logits, target):
        errors, order = (truth - probability).abs().sort(descending=True)
        missed, invented = truth[order].cumsum(0), (1 - truth[order]).cumsum(0)
        lost = 1 - (truth.sum() - missed) / (truth.sum() + invented)
        terms.append(errors @ lost.diff(prepend=lost.new_zeros(1)))
    return torch.stack(terms).mean()


def term(logits, target, **weight):
    return occupancy_loss(logits, target, **weight) - occupancy_loss(logits, target)


def with_gradient(loss, logits):
    return loss, torch.autograd.grad(loss, logits)[0]


@pytest.mark.parametrize("weights", [None, torch.tensor([0.1, 2, 3, 9]).double()])
def test_cross_entropy_is_pytorchs(weights):
    logits, target = case(2, 3, 5, 7)
    theirs = functional.cross_entropy(logits, target, weights, ignore_index=255)
    ours = occupancy_loss(logits, target.byte(), weights)
    assert_close(with_gradient(ours, logits), with_gradient(theirs, logits))


def test_lovasz_is_exact_on_small_inputs():
    logits, target = case(2, 3, 5, 7)
    ours, slow = term(logits, target, lovasz=0.5), 0.5 * slow_lovasz(logits, target)
    assert_close(with_gradient(ours, logits), with_gradient(slow, logits))


@pytest.mark.parametrize(("shape", "sure"), [((2, 4, 96, 96), 7.0), ((3, 3, 87, 89), 1.0)])
def test_lovasz_stays_within_a_bin_on_large_inputs(shape, sure):
    logits, target = case(*shape, sure=sure)
    assert target.numel() > EXACT_VOXELS
    ours, gradient = with_gradient(term(logits, target, lovasz=1.0), logits)
    slow, expected = with_gradient(slow_lovasz(logits, target), logits)
    assert abs(ours - slow) < 1 / BINS
    assert (gradient - expected).norm() < 0.01 * expected.norm()


def test_soft_iou_follows_its_formula():
    logits, target = case(2, 3, 5, 7)
    ious = [(p * t).sum() / (p + t - p * t).sum() for p, t in by_class(logits, target)]
    assert_close(term(logits, target, soft_iou=1.0), 1 - torch.stack(ious).mean())


@pytest.mark.parametrize("side", [5, 128])
def test_ignored_voxels_give_no_gradient_and_all_ignored_is_no_loss(side):
    logits, target = case(2, 3, side, side)
    weights, terms = class_weights([90, 5, 5, 0]), {"lovasz": 1.0, "soft_iou": 1.0}
    _, gradient = with_gradient(occupancy_loss(logits, target, weights, **terms), logits)
    assert torch.equal(gradient.any(1), target != 255)
    nothing = torch.full_like(target, 255)
    loss, gradient = with_gradient(occupancy_loss(logits, nothing, weights, **terms), logits)
    assert loss == 0
    assert not gradient.any()


def test_half_precision_logits_are_summed_in_full_precision():
    logits, target = case(2, 3, 5, 7)
    rounded = logits.bfloat16()
    assert_close(*(occupancy_loss(x, target, lovasz=1.0) for x in (rounded, rounded.float())))


def test_weights_follow_frequency_and_an_unseen_class_weighs_as_the_rarest():
    assert_close(class_weights([900, 100, 0], "sqrt"), torch.tensor([1, 3, 3]) * 3 / 7)
    assert_close(class_weights([900, 100, 0], "inverse"), torch.tensor([1, 9, 9]) * 3 / 19)
    assert class_weights([0, 0]).tolist() == [1, 1]


def test_mistaken_arguments_are_named():
    logits, target = case(2, 3, 5, 7)
    with pytest.raises(VoxtideError, match="do not fit"):
        occupancy_loss(logits, target.permute(0, 2, 3, 1))
    with pytest.raises(VoxtideError, match="4 class weights"):
        occupancy_loss(logits, target, torch.ones(5))
    with pytest.raises(VoxtideError, match="inverse"):
        class_weights([1, 2], "log")


def test_a_full_batch_needs_no_value_on_the_host():
    logits = torch.empty(16, 7, 16, 200, 200, device="meta", requires_grad=True)  # holds no values
    target = torch.empty(16, 16, 200, 200, dtype=torch.uint8, device="meta")
    occupancy_loss(logits, target, torch.ones(7), lovasz=1.0, soft_iou=1.0).backward()
    assert logits.grad.shape == logits.shape
