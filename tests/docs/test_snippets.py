"""Every command and snippet of the manual runs, at a small size."""

from functools import cache
from subprocess import CalledProcessError

import pytest
from cyclopts import CycloptsError

from tests.docs.pages import each_page
from tests.docs.placeholders import FILES
from tests.docs.runner import follow
from voxtide import VoxtideError


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    @cache
    def made(name):
        path = tmp_path_factory.mktemp("placeholder") / name.split("/")[0]
        FILES[name](path, made)
        return path

    return made


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each_page
def test_page_can_be_followed(page, made):
    follow(page, made)


@pytest.mark.parametrize(
    ("kind", "text", "error"),
    [
        ("sh", "voxtide map LOG --out out --voxels 0.2", CycloptsError),
        ("sh", "voxtide simulate --out drive --frames many", CycloptsError),
        ("sh", "voxtide map LOG --out out --workerz 2 --scheduler tcp://there:1", CycloptsError),
        ("sh", "voxtide train --out run --set model.colour=red", VoxtideError),
        ("sh", "voxtide plan never-made --out plan", VoxtideError),
        ("sh", "voxtide view out --out a.png\nvoxtide map LOG --out out", VoxtideError),
        ("sh", 'voxtide score PREDICTION TRUTH --require "iou>100"', SystemExit),
        ("sh", "voxtide map LOG... --out DIR [--frame N]", AssertionError),
        ("sh", "cat never-made.csv", CalledProcessError),
        ("sh", 'pip install ".[everything]"', AssertionError),
        ("sh", "make tea", AssertionError),
        ("sh", "python -m benchmarks tea", AssertionError),
        ("sh", "python -m benchmarks.network_designs runs --tea", SystemExit),
        ("python", "vt.costmap(occupancy).speed", AttributeError),
        ("", "voxtide budget", AssertionError),
    ],
)
def test_wrong_page_fails(kind, text, error, made, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```{kind}\n{text}\n```")
    with pytest.raises(error):
        follow(page, made)
