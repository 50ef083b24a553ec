"""Trials that reach into a network's memory."""

import math
from itertools import chain, cycle, islice, pairwise

import numpy as np
import torch

from benchmarks.network.clips import Clip
from voxtide.runtime.description import voxel_inputs
from voxtide.sim.sensors.rig import PERIOD_S


def _features(memory):
    """Return both memories without their ages."""
    return memory[0].unflatten(0, (2, -1))[:, :-1]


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
        features = _features(memory - other).flatten(2)[..., columns].norm()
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
    """Drive one street to and fro as one stream."""
    network = model.module
    there = list(model.batches(Clip(clips.paths("street")[0], clips.grid)))
    back = [
        earlier | {"curr_from_prev": later["curr_from_prev"].inverse(), "dt_s": later["dt_s"]}
        for earlier, later in pairwise(there)
    ]
    lap, memory, peaks = there[1:] + back[::-1], network.initial_state(), []
    for inputs in islice(chain(there[:1], cycle(lap)), frames):
        outputs, memory = network(inputs, memory)
        peaks.append(torch.stack([_features(memory).abs().max(), outputs.logits.abs().max()]))
    parts = {"": slice(None), ", first lap": slice(len(lap)), ", last lap": slice(-len(lap), None)}
    yield {"Activations of": model.name, "Frames": f"{frames:,}"} | {
        f"Largest {name}{when}": f"{largest[part].max():.2f}"
        for name, largest in zip(("memory", "logit"), torch.stack(peaks).T, strict=True)
        for when, part in parts.items()
    }
