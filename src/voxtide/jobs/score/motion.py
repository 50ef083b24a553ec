"""Find what came to be in the truth's own later frames, to score flow and futures."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from voxtide.core.occupancy import Occupancy
from voxtide.core.scoring import Sample
from voxtide.formats import Entry
from voxtide.jobs.score.plan import Plan
from voxtide.jobs.score.track import Place
from voxtide.metrics.futures import FutureSample
from voxtide.metrics.later import levelled, seen_from
from voxtide.metrics.motion import Motion

FLOW_SCORES = ("flow.movers_error_mps", "flow.movers_speed_mps", "flow.static_error_mps")
_HORIZONS_S = (1.0, 2.0, 3.0)
_SAME_NS = 60_000_000
_EVERY_NS = 500_000_000  # the benchmarks' key frames are as far apart


class Motions:
    """The motion scores of each side of a plan, for a run of one scene's frames."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.tallies: list[Motion | None] = [None] * len(plan.sides)

    def add(self, scene: str, entry: Entry, side: int, sample: Sample) -> None:
        """Count one side's frame, unless it or the truth says nothing of motion."""
        said = sample.prediction
        if sample.truth.flow_mps is None or (said.flow_mps is None and said.forecast is None):
            return
        if (tally := self.tallies[side]) is None:
            from voxtide.planning.carrying import advect

            forecast = said.forecast
            horizons_s = (
                _HORIZONS_S if forecast is None else _decimals(forecast.horizons_s.tolist())
            )
            tally = self.tallies[side] = Motion(self._plan.truth.benchmark, horizons_s, advect)
        later = self._later(scene, entry, sample.truth, tally.horizons_s)
        tally.add(FutureSample(said, sample.truth, name=sample.name, later=later))

    def merge(self, other: "Motions") -> None:
        """Add another run's counts."""
        for side, (mine, its) in enumerate(zip(self.tallies, other.tallies, strict=True)):
            self.tallies[side] = mine.merge(its) if mine and its else mine or its

    def result(self, side: int) -> dict[str, Any] | None:
        """Return one side's scores, or None if it had no motion to score."""
        return tally.result() if (tally := self.tallies[side]) else None

    def _later(
        self, scene: str, entry: Entry, now: Occupancy, horizons_s: Sequence[float]
    ) -> list[Occupancy | None]:
        place = self._plan.poses.places.get(entry)
        if place is None or not _is_key(place):
            return []
        entries = self._plan.scenes[scene]
        return [self._at(entries, now, round(horizon_s * 1e9)) for horizon_s in horizons_s]

    def _at(self, entries: list[Entry], now: Occupancy, ahead_ns: int) -> Occupancy | None:
        """Return the truth that much later, on this frame's grid, if there is one with flow."""
        places, wanted_ns = self._plan.poses.places, now.timestamp_ns + ahead_ns
        after = bisect_left(entries, wanted_ns, key=lambda entry: places[entry].timestamp_ns)
        near = entries[max(after - 1, 0) : after + 1]
        entry = min(near, key=lambda entry: abs(places[entry].timestamp_ns - wanted_ns))
        if abs(places[entry].timestamp_ns - wanted_ns) > min(_SAME_NS, ahead_ns // 2):
            return None
        truth = self._plan.true_frame(entry)
        if truth.flow_mps is None:
            return None
        return seen_from(levelled(truth, now), now.world_from_grid)


def flow_scores(motion: dict[str, Any] | None) -> dict[str, float | None]:
    """Return the scores that a threshold can name."""
    flow = motion["flow"] if motion else {}
    return {name: flow.get(name.removeprefix("flow.")) for name in FLOW_SCORES}


def _is_key(place: Place) -> bool:
    """Return whether a frame is the first of its half second. The scene's first shows no motion."""
    if (times_ns := place.track.times_ns) is None or not place.step:
        return False
    before, now = (times_ns[place.step - 1 : place.step + 1] - times_ns[0] + _SAME_NS) // _EVERY_NS
    return bool(before != now)


def _decimals(horizons_s: Sequence[float]) -> list[float]:
    return [round(horizon_s, 4) for horizon_s in horizons_s]
