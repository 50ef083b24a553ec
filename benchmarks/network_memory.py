"""A network with a memory against one without, on simulated scenes of seeds never trained on.

    python -m benchmarks.network_memory --prepare FOLDER [--half-width M]
    python -m benchmarks.network_memory MEMORY_MODEL NO_MEMORY_MODEL [MODEL...] [--data FOLDER]

LiDARs have 64 and 32 beams in turn. The mapper, with and without its memory, is the yardstick.

- IoU and mIoU count every voxel but the inside of solids. Flicker is that of `voxtide score`. The
  second flicker takes unobserved for free.
- Someone is held, or found, if a voxel from 0.5 to 1.7 m above the road and within 0.8 m of them
  is occupied. Hidden means that no return came from them for a second. The empty shadow, 4 m
  farther behind the van, shows how often that happens by chance.
- A faint person gives a Poisson number of returns in each frame, and at least one in four frames.
- Debris is found if one of its voxels is occupied with a top at least 0.1 m above the true road.
  Every third frame within 20 m counts. The empty lane is the same voxels 4 m nearer.
- The phantom is a van's memory, put into a stream of the same street without the van.
"""

from benchmarks.network import trials
from benchmarks.network.estimators import Classical, Network
from benchmarks.network.judging import as_given, averages, judged, main, two_states
from benchmarks.table import figure, guarded

FULL = {"hidden": 16, "debris": 24, "street": 24, "faint": 32, "van": 2, "no_van": 2}
FULL |= {"training": 96, "level": 96}
SMALL = {"hidden": 2, "debris": 3, "street": 2, "faint": 3, "van": 1, "no_van": 1}
SMALL |= {"training": 8, "level": 8}
LONG_FRAMES, SMALL_LONG_FRAMES = 10_000, 200


def _street_row(name, verdict):
    scores = {view: tally.result() for view, tally in verdict.tallies.items()}
    return {
        "Streets": name,
        "IoU": figure(scores["given"]["iou"]),
        "mIoU": figure(scores["given"]["miou"]),
        "Flicker": figure(scores["given"].get("flicker"), 3),
        "Flicker, unobserved as free": figure(scores.get("two states", {}).get("flicker"), 3),
    }


def street_rows(estimator, clips):
    (verdict,) = judged([estimator], clips, "street", {"given": as_given, "two states": two_states})
    yield _street_row(estimator.name, verdict)


def average_rows(network, clips):
    for name, verdict in averages(clips, "street", {"given": as_given}, network.class_names):
        yield _street_row(name, verdict)


def hidden_rows(estimator, clips):
    (verdict,) = judged([estimator], clips, "hidden")
    yield {
        "Behind a van for 1 s": estimator.name,
        "Found before": verdict.found("before"),
        "Held where they are": verdict.found("where they are"),
        "There or where last seen": verdict.found("there or where last seen"),
        "And called a pedestrian": verdict.found("there or where last seen", named=True),
        "Empty shadow": verdict.found("empty shadow"),
    }


def faint_rows(estimator, clips):
    (verdict,) = judged([estimator], clips, "faint")
    kinds = sorted(verdict.sightings)
    yield {"Faint people": estimator.name} | {kind: verdict.found(kind) for kind in kinds}


def debris_rows(estimator, clips):
    (verdict,) = judged([estimator], clips, "debris")
    found = {kind.capitalize(): verdict.found(kind) for kind in (*trials.HELD_OUT, "empty lane")}
    yield {"Debris within 20 m": estimator.name, "Found": verdict.found(*trials.HELD_OUT)} | found


def rows(models, clips_for, small):
    from benchmarks.network.recurrence import bound_rows, phantom_rows

    networks = []

    def open_model(model):
        network = Network(model)
        networks.append((network, clips_for(network.config)))
        yield {"Model": model, "Memory": network.config.memory, "Live map": network.config.live_map}

    for model in models:
        yield from guarded(model, open_model(model))
    if not networks:
        return
    yardsticks = [(Classical(layer), networks[0][1]) for layer in ("live_map", "sweep")]
    for table in (debris_rows, hidden_rows, faint_rows, street_rows):
        for estimator, clips in networks + yardsticks:
            yield from guarded(f"{table.__name__}, {estimator.name}", table(estimator, clips))
    yield from guarded("average scene", average_rows(*networks[0]))
    first, clips = networks[0]
    if first.config.memory:
        yield from guarded("phantom", phantom_rows(first, clips))
        frames = SMALL_LONG_FRAMES if small else LONG_FRAMES
        yield from guarded("activations", bound_rows(first, clips, frames))


if __name__ == "__main__":
    main(__doc__, rows, FULL, SMALL)
