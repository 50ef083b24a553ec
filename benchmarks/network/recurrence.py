"""Trials that reach into a network's memory."""

import math

import numpy as np
import torch

from benchmarks.network.clips import Clip
from voxtide.runtime.description import voxel_inputs
from voxtide.sim.sensors.rig import PERIOD_S


def _after(network, batches):
    """Return the last frame's probabilities, and the memory."""
    memory = network.initial_state()
    for inputs in batches:
        outputs, memory = network(inputs, memory)
    return network.decode(outputs, inputs).probability, memory


@torch.inference_mode()
def halving_s(model, van, no_van, blind):
    """Return when a van's memory is halved in a street that never had it: features, probability.

    Both are the difference, at the van, from a stream without the phantom. It is infinite if not
    halved in two half-lives, and NaN if the network did not see the van.
    """
    network = model.module
    cells = torch.tensor(van.probes["cell"].astype(np.int64), device=network.range.device)
    columns, street = (cells // van.grid.shape[2]).unique(), list(model.batches(no_van))
    streams = [_after(network, list(model.batches(van))), _after(network, street)]

    def excess():
        (haunted, memory), (clean, other) = streams
        features = (memory - other)[0, :-1].flatten(1)[:, columns].norm()
        return torch.stack([features, (haunted - clean).flatten()[cells].sum()])

    history = [excess()]
    for step in range(math.ceil(2 * network.config.half_life_s / PERIOD_S)):
        inputs = street[1 + step % (len(street) - 1)]  # the ego stands, so frames can repeat
        if blind:
            inputs = inputs | {name: inputs[name] * 0 for name in voxel_inputs(network.config)}
        stepped = [network(inputs, memory) for _, memory in streams]
        streams = [(network.decode(out, inputs).probability, memory) for out, memory in stepped]
        history.append(excess())
    return [_halved_s(each) for each in torch.stack(history).T.cpu().numpy()]


def _halved_s(excess):
    if not excess[0] > 0:
        return math.nan
    last_over = np.flatnonzero(~(excess <= excess[0] / 2))[-1]
    return math.inf if last_over == len(excess) - 1 else (last_over + 1) * PERIOD_S


def phantom_rows(model, clips):
    pairs = [
        (Clip(van, clips.grid), Clip(no_van, clips.grid))
        for van, no_van in zip(clips.paths("van"), clips.paths("no_van"), strict=True)
    ]
    for blind in (False, True):
        features_s, probability_s = np.max([halving_s(model, *each, blind) for each in pairs], 0)
        yield {
            "Phantom in": model.name,
            "Afterwards": "no returns at all" if blind else "in plain sight",
            "Half-life (s)": model.config.half_life_s,
            "Features halved, slowest (s)": f"{features_s:.1f}",
            "Probability halved, slowest (s)": f"{probability_s:.1f}",
        }


@torch.inference_mode()
def bound_rows(model, clips, frames):
    """Drive one street to and fro as one stream. The trunk sees no memory, so it runs once."""
    network, features = model.module, []
    batches = list(model.batches(Clip(clips.paths("street")[0], clips.grid)))
    with network.trunk.register_forward_hook(lambda *call: features.append(call[-1].clone())):
        _after(network, batches)
    steps = [inputs["curr_from_prev"] for inputs in batches]
    there = [(features[index], steps[index]) for index in range(1, len(steps))]
    back = [(features[index - 1], steps[index].inverse()) for index in range(len(steps) - 1, 0, -1)]
    lap, dt_s = there + back, batches[1]["dt_s"]
    memory, age_s = features[0], network.initial_state()[:, -1:]
    peaks, logits = [], []
    for frame in range(frames):
        curr, curr_from_prev = lap[frame % len(lap)]
        memory, age_s = network.fusion.step(curr, memory, age_s, curr_from_prev, dt_s)
        peaks.append(memory.abs().max())
        if frame < len(lap) or frame >= frames - len(lap):
            logits.append(network.head(memory).abs().max())
    peaks, logits = torch.stack(peaks), torch.stack(logits)
    yield {
        "Activations of": model.name,
        "Frames": f"{frames:,}",
        "Largest input to the memory": f"{torch.stack(features).abs().max():.2f}",
        "Largest memory": f"{peaks.max():.2f}",
        "First lap": f"{peaks[: len(lap)].max():.2f}",
        "Last lap": f"{peaks[-len(lap) :].max():.2f}",
        "Largest logit, first lap": f"{logits[: len(lap)].max():.2f}",
        "Largest logit, last lap": f"{logits[-len(lap) :].max():.2f}",
    }
