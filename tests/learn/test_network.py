import pytest
import torch
from torch.testing import assert_close

from voxtide import State
from voxtide.learn import ModelConfig, OccupancyNetwork, class_weights
from voxtide.learn.objective import losses
from voxtide.learn.outputs import Outputs

TINY = {
    "voxel_size_m": 1.0,
    "half_width_m": 4.0,
    "height_m": 3.0,
    "class_names": ("ground", "car", "pedestrian"),
    "widths": (4, 6, 8),
}


def tiny(trunk=None, **changes):
    torch.manual_seed(0)
    return OccupancyNetwork(ModelConfig(**TINY | changes), trunk).eval()


def frame(network, *dt_s):
    """Random voxels for streams that stand still."""
    shape = len(dt_s), *network.grid.shape
    return {
        "sweep": torch.randint(3, shape, dtype=torch.uint8),
        "live_map": torch.randint(3, shape, dtype=torch.uint8),
        "curr_from_prev": torch.eye(4).repeat(len(dt_s), 1, 1),
        "dt_s": torch.tensor(dt_s),
    }


def latched(**changes):
    network = tiny(**changes).requires_grad_(False)
    for memory in network.memory.sensed, network.memory.believed:
        memory.gate.weight.zero_()
        memory.gate.bias.fill_(-30)
    return network


def phantom(network, inputs, frames):
    """Return what is left of a feature put into the memory at (2.5, 1.5) m."""
    states = [network.initial_state(), network.initial_state()]
    states[0][0, 0, 6, 5] = 1
    for _ in range(frames):
        states = [network(inputs, state)[1] for state in states]
    return (states[0] - states[1])[0, 0]


def test_the_memory_follows_translation_and_yaw():
    network = latched(half_life_s=2.5)
    inputs = frame(network, 1.0)
    # A metre on and facing left, what was at (2.5, 1.5) is at (1.5, -1.5).
    inputs["curr_from_prev"][0, :2] = torch.tensor([[0, 1, 0, 0], [-1, 0, 0, 1]])
    expected = torch.zeros(8, 8)
    expected[5, 2] = 0.5
    assert_close(phantom(network, inputs, 1), expected)


@pytest.mark.parametrize("rate_hz", [2, 10, 20])
def test_a_phantom_halves_in_the_half_life_behind_a_shut_gate(rate_hz):
    """At its worst, the trunk passes all that is left in the first memory on to the second."""
    memories = latched(half_life_s=1.5).memory
    inputs = {"curr_from_prev": torch.eye(4)[None], "dt_s": torch.tensor([1 / rate_hz])}
    state = torch.zeros(1, 10, 8, 8)
    state[:, [0, 5]] = 1
    for _ in range(round(1.5 * rate_hz)):
        _, state = memories(torch.zeros(1, 4, 8, 8), state, inputs, lambda both: both[:, 4:])
    assert state[0, 0, 4, 4] == pytest.approx(0.5**2.5, abs=1e-4)
    assert 0.35 < state[0, 5, 4, 4] < 0.5


def test_a_phantom_is_gone_after_the_greatest_age():
    network = latched(half_life_s=1e6, max_age_s=0.45)
    assert phantom(network, frame(network, 0.1), 4).max() > 0.99
    assert not phantom(network, frame(network, 0.1), 5).any()


@pytest.mark.parametrize("dt_s", [-1.0, 3.5, torch.nan])
def test_one_stream_of_a_batch_restarts_and_only_that_one(dt_s):
    network = tiny()
    _, state = network(frame(network, -1.0, -1.0), network.initial_state(2))
    inputs = frame(network, 0.1, 0.1)
    carried, _ = network(inputs, state)
    fresh, fresh_state = network(inputs | {"dt_s": -torch.ones(2)}, network.initial_state(2))
    state[1] = torch.nan
    mixed, state = network(inputs | {"dt_s": torch.tensor([0.1, dt_s])}, state)
    assert torch.equal(mixed.logits[0], carried.logits[0])
    assert not torch.equal(mixed.logits[0], fresh.logits[0])
    assert torch.equal(mixed.logits[1], fresh.logits[1])
    assert torch.equal(state[1], fresh_state[1])


def test_the_memory_never_exceeds_what_single_frames_gave_it():
    network, peaks = tiny().requires_grad_(False), ([], [])
    for memory in network.memory.sensed, network.memory.believed:
        memory.gate.weight.normal_(std=10)
    for part, seen in zip((network.stem, network.trunk), peaks, strict=True):
        part.register_forward_hook(lambda *call, seen=seen: seen.append(call[-1].abs().max()))
    state = network.initial_state()
    for _ in range(300):
        inputs = frame(network, 0.1)
        inputs["curr_from_prev"][0, :2, 3] = torch.randn(2) / 4
        _, state = network(inputs, state)
        for held, seen in zip(state.chunk(2, 1), peaks, strict=True):
            assert held[:, :-1].abs().max() <= max(seen) + 1e-5
            assert 0 <= held[:, -1].min() <= held[:, -1].max() <= network.config.max_age_s


@pytest.mark.parametrize("label", [255, 0])
@pytest.mark.parametrize("autocast", [False, True])
def test_a_batch_with_nothing_to_learn_leaves_the_weights_finite(label, autocast):
    network = tiny().train()
    batch, state = frame(network, 0.1, -1.0), network.initial_state(2)
    batch["target"] = torch.full_like(batch["sweep"], label)
    batch["target_top"] = torch.zeros_like(batch["sweep"])
    with torch.autocast("cpu", torch.bfloat16, autocast):
        for _ in range(2):
            outputs, state = network(batch, state)
        loss = sum(losses(outputs, batch, class_weights([9, 0, 1, 0]), 1.0, 1.0).values())
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def decoded_noise():
    network = tiny(live_map=True)
    inputs, logits = frame(network, 0.1, 0.1), 3 * torch.randn(2, 4, 3, 8, 8)
    outputs = Outputs(logits, *(3 * torch.randn(3, 2, 3, 8, 8)), None)
    return inputs, outputs, network.decode(outputs, inputs)


def test_free_needs_evidence_and_is_never_said_of_a_return():
    inputs, outputs, decoded = decoded_noise()
    free = decoded.state == State.FREE
    assert free.any()
    assert (outputs.evidence.movedim(1, -1)[free] > 0).all()
    assert inputs["sweep"][free].max() == inputs["live_map"][free].max() == State.FREE
    assert not decoded.argmax[free].any()


def test_decoding_agrees_with_softmax_and_argmax():
    inputs, outputs, decoded = decoded_noise()
    logits, known = outputs.logits.movedim(2, -1), (outputs.known + 1).movedim(1, -1).sigmoid()
    assert torch.equal(decoded.argmax.long(), logits.argmax(1))
    assert torch.equal(decoded.semantics.long(), logits[:, 1:].argmax(1))
    mapped = (inputs["sweep"] >= 2) | (inputs["live_map"] >= 2)
    learned = (1 - logits.softmax(1)[:, 0]) * known
    assert_close(decoded.probability, torch.where(mapped, learned.clamp(min=0.6), learned))
    assert (decoded.state[decoded.probability > 0.5] == State.OCCUPIED).all()


def test_an_own_trunk_is_trained():
    trunk = torch.nn.Conv2d(4, 4, 3, padding=1)
    network = tiny(trunk)
    outputs, _ = network(frame(network, -1.0), network.initial_state())
    outputs.logits.sum().backward()
    assert trunk.weight.grad.any()


@pytest.mark.parametrize("memory", [False, True])
def test_a_grid_of_odd_size_keeps_its_shape(memory):
    network = tiny(half_width_m=5.0, widths=(4, 4, 4, 4), memory=memory)  # 10, 5, 3 and 2 cells
    inputs = frame(network, 0.1)
    outputs, state = network(inputs, network.initial_state())
    assert network.decode(outputs, inputs).state.shape == (1, 10, 10, 3)
    assert state.shape == network.initial_state().shape
