"""The plan as one HTML file, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from voxtide.core.vehicle import Caution, Vehicle
from voxtide.store.meta import Meta
from voxtide.view.assets import policy_hash, read_asset
from voxtide.view.plan.picture import LEGEND, draw
from voxtide.view.plan.rows import ENOUGH, Moment, Row, kept_share, worst_frames
from voxtide.view.report.chart import Point, Series, chart
from voxtide.view.report.document import card, document, section, table_panel
from voxtide.view.report.frames import image, legend
from voxtide.view.report.markup import Markup, tag
from voxtide.view.report.tables import Table
from voxtide.view.timeline import thin

_MOST_FRAMES, _MOST_POINTS, _PROFILE_POINTS = 40, 400, 60
_READING = (
    "Point at the bar, or click it and use the arrow keys; red frames are too slow. "
    "From above, x is up and y is left."
)


def page(
    meta: Meta,
    rows: Sequence[Row],
    moment_at: Callable[[int], Moment],
    vehicle: Vehicle,
    caution: Caution,
) -> str:
    """Return the page. `moment_at` is asked only for the frames that are drawn."""
    facts = {
        "Path": meta.options["path"] or "As driven",
        "Vehicle": f"{vehicle.length_m:g} x {vehicle.width_m:g} x {vehicle.height_m:g} m, over "
        f"steps of {vehicle.step_m:g} m, with a margin of {meta.options['margin_m']:g} m",
        "Caution": f"At most {caution.cap_mps:g} m/s, {caution.reaction_s:g} s to react, braking "
        f"at {caution.braking_mps2:g} m/s\N{SUPERSCRIPT TWO}; people step out at "
        f"{caution.person_speed_mps:g} m/s",
        "Data": meta.credit,
    }
    style = read_asset("plan.css")
    body = [tag("style", Markup(style)), *_body(rows, moment_at, caution.cap_mps)]
    text = document(f"Speed limits: {meta.log_name}", {k: v for k, v in facts.items() if v}, body)
    return text.replace("style-src ", f"style-src '{policy_hash(style)}' ", 1)


def _body(
    rows: Sequence[Row], moment_at: Callable[[int], Moment], cap_mps: float
) -> Iterator[Markup]:
    worst, share = worst_frames(rows, cap_mps), kept_share(rows, cap_mps)
    figure = cache(lambda index: _figure(moment_at(index), cap_mps))
    lowest = min(rows, key=lambda row: row.speed_mps)
    enough = f"of moving frames allow {ENOUGH:.0%} of the driver's speed, or of the cap"
    yield tag(
        "div",
        card("Frames", f"{len(rows):,}", [f"{sum(row.moving for row in rows):,} moving"]),
        "" if share is None else card("Keeps up in", f"{share:.0%}", [enough]),
        card("Mean limit", f"{sum(row.speed_mps for row in rows) / len(rows):.1f} m/s", []),
        card("Lowest limit", f"{lowest.speed_mps:.1f} m/s", [f"at frame {lowest.frame}"]),
        class_="cards",
    )
    counts = Counter(row.reason for row in rows).most_common()
    reasons = Table("What binds", ["Frames"], [[name, f"{count:,}"] for name, count in counts])
    yield from section("Over time", [_over_time(rows, worst), table_panel(reasons, "panel")])
    shown = sorted({*thin(len(rows), _MOST_FRAMES), *worst})
    yield tag("h2", f"{len(shown)} of {len(rows):,} frames")
    yield from (tag("p", _READING), legend(LEGEND, "Unobserved"))
    stops = []
    for index in shown:
        row = rows[index]
        state = {"checked": ""} if index == (worst or shown)[0] else {}
        slow = "slow" if row.moving and row.ratio(cap_mps) < ENOUGH else ""
        title = f"Frame {row.frame}"
        stop = tag("input", type="radio", name_="frame", title=title, class_=slow, **state)
        stops += [Markup(stop.removesuffix("</input>")), figure(index)]
    yield tag("div", *stops, class_="scrub")
    if worst:
        yield tag("h2", "Worst frames")
        yield tag("p", "The lowest limits against the driver's speed, a second or more apart.")
        yield from map(figure, worst)


def _over_time(rows: Sequence[Row], worst: Sequence[int]) -> Markup:
    timed = any(row.time_s for row in rows)

    def point(row: Row, speed_mps: float, label: str = "") -> Point:
        return row.time_s if timed else row.frame, speed_mps, label

    ordered, step = sorted(rows, key=lambda row: row.time_s), -(-len(rows) // _MOST_POINTS)
    kept = [
        min(ordered[k : k + step], key=lambda r: r.speed_mps) for k in range(0, len(rows), step)
    ]
    marked = [point(rows[i], rows[i].speed_mps, str(rows[i].frame)) for i in worst]
    series = [
        Series(marked, joined=False),
        Series([point(row, row.speed_mps) for row in kept], radius_px=1.2),
        Series([point(r, r.driver_mps) for r in kept if r.driver_mps >= 0], "other", radius_px=1.2),
    ]
    note = "The worst frames are numbered."
    if step > 1:
        note += f" Each other point is the lowest of {step} frames."
    drawn = chart(series, "Time, s" if timed else "Frame", "m/s")
    return tag("div", _key("The limit"), drawn, tag("p", note), class_="panel")


def _key(title: str) -> Markup:
    driver = tag("span", "the driver's speed", class_="other")
    return tag("h3", tag("span", title, class_="this"), " and ", driver)


def _figure(moment: Moment, cap_mps: float) -> Markup:
    row, limit = moment.row, moment.limit
    kept = thin(len(limit.along_m), _PROFILE_POINTS)
    series = [
        Series([(limit.along_m[k], limit.profile_mps[k], "") for k in kept], radius_px=1.2),
        Series([(0, row.driver_mps, "")] if row.driver_mps >= 0 else [], "other", joined=False),
        Series([(0, cap_mps, ""), (limit.along_m[-1], cap_mps, "")], "ideal", radius_px=0),
    ]
    profile = tag("section", _key("The limit along the path"), chart(series, "Ahead, m", "m/s"))
    title = tag("h3", f"Frame {row.frame}", tag("small", f"{row.time_s:.1f} s, {row.describe()}"))
    both = tag("div", image(draw(moment), "The costmap from above"), profile)
    return tag("figure", tag("figcaption", title, row.why), both, class_="panel")
