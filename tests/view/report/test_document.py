"""The report in headless Chromium."""

import pytest

from tests.view.report.results import full_result, sample
from tests.view.test_browser import browser  # noqa: F401
from voxtide.view.report import page
from voxtide.view.report.chart import Series, chart

NAME = '</svg></title><script>alert(1)</script>"$style é'


@pytest.fixture
def show(browser, tmp_path):  # noqa: F811
    """Open a report. Any console message, error or request fails the test."""
    tab, faults, path = browser.new_page(), [], tmp_path / "report.html"
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(text):
        path.write_text(text, "ascii")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert faults == []


def test_names_stay_text_and_every_picture_loads_offline(show):
    tab = show(page(full_result(NAME), [sample(NAME)]))
    assert tab.locator("script").count() == 0
    assert tab.inner_text("body").count(NAME) == 7
    assert tab.locator("svg.chart").count() == 3
    assert tab.locator("figure img").evaluate_all("all => all.map(i => i.naturalHeight)") == [
        600,
        600,
    ]


def test_a_bar_is_as_long_as_its_score(show):
    tab = show(page(full_result(), []))
    bar, track = (tab.locator(s).first.bounding_box()["width"] for s in (".bar rect", ".bar"))
    assert bar / track == pytest.approx(0.4425, abs=0.005)


def test_a_point_lies_where_its_axes_say(show):
    tab = show(chart([Series([(2, 30, ""), (5, 50, "")], joined=False)], "x", "y"))
    point, x, y = (
        tab.locator(s).first.bounding_box() for s in ("circle", "text:text-is('2')", "text=/^30$/")
    )
    assert point["x"] + point["width"] / 2 == pytest.approx(x["x"] + x["width"] / 2, abs=5)
    assert point["y"] + point["height"] / 2 == pytest.approx(y["y"] + y["height"] / 2, abs=8)


def test_without_probabilities_there_is_no_reliability_diagram():
    result = full_result() | {"comparison": None}
    assert "Reliability" in page(result, [])
    result["safety"]["calibration"] = None
    assert "Reliability" not in page(result, [])


def test_the_other_prediction_is_plotted_from_its_overall_scores_alone(show):
    result = full_result()
    del result["comparison"]["safety"]
    result["comparison"]["scores"] |= {"safety.false_free": 9.0, "safety.false_occupied": 2.0}
    assert show(page(result, [])).locator(".other circle").count() == 1
