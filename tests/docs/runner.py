"""Follow a page from top to bottom, as its reader would."""

import argparse
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from tests.docs.pages import ROOT, blocks
from tests.docs.placeholders import FILES, FRAMES, variables
from voxtide.cli.app import app

SMALLER = {
    "simulate": f"--frames {FRAMES} --azimuth-steps 240",
    "diagnose": "--frames 4",
    "train": "--steps 1 --set optimisation.batch=1 --set optimisation.validations=1"
    " --set optimisation.compile=false --set optimisation.precision=fp32"
    " --set data.clips=1 --set data.val_clips=1 --set data.frames=2 --set data.workers=1"
    " --set data.loaders=0 --set model.widths=8,8 --set model.image_size=32,64"
    " --cache ../examples",  # shared by the pages
    "train --preset cameras": "--set model.half_width_m=6.4",
    "train --preset shipped": "--set model.half_width_m=6.4",
}
"""Flags added to the commands that start so. They take the place of the page's own."""

FLAG = r"--[\w-]+"
SYNOPSIS = r"^voxtide .*( \[|\.\.\.|\w\|)"
NOT_RUN = {
    r"\bpip install |\bvenv\b|^(git clone|cd) ": "It installs, from the network.",
    r"^make ": "It installs, or runs these tests.",
    r"^(LOCAL=|dask )| --scheduler ": "It needs a cluster.",
    r"^torchrun | --device cuda": "It needs GPUs.",
    r"^python -m benchmarks": "It takes minutes, and most need real data.",
    SYNOPSIS: "It is a synopsis.",
}
"""Lines whose names and flags are checked, but that do not run."""


def follow(page, made):
    """Run a page's blocks in order, in the present folder. `made(name)` gives a placeholder."""
    code = "\n".join(text for kind, _, text in blocks(page) if kind in ("sh", "python"))
    words = set(re.findall(r"[\w./-]+", code))
    for name in FILES:  # a page gets those that it names, unless it makes them itself
        is_named = any(f"{word}/".startswith(f"{name}/") for word in words)
        if is_named and not re.search(rf"--out {name.split('/')[0]}(?![\w.-])", code):
            (shutil.copytree if made(name).is_dir() else shutil.copy)(made(name), made(name).name)
    names = variables()
    for kind, number, text in blocks(page):
        if kind == "python":
            exec(compile("\n" * (number - 1) + text, page, "exec"), names)
        elif kind == "sh":
            for line in text.replace("\\\n", "").splitlines():
                run(line)
        elif file := re.match(r"# (\S+\.\w+)\n", text):  # a block that starts with a file's name
            Path(file[1]).write_text(text, encoding="utf-8")
        else:
            assert not re.search(r"^voxtide ", text, re.M), f"Mark line {number}'s block as sh."


def run(line):
    """Run a line of a shell block: voxtide in this process, and anything else in bash."""
    words = shlex.split(line, comments=True)
    print("$", line)
    if any(re.search(pattern, " ".join(words)) for pattern in NOT_RUN):
        check(words)
    elif words[:1] == ["voxtide"] and not {">", "|", "&&"} & set(words):
        _parse(words[1:])
        app(_smaller(words[1:]), exit_on_error=False)
    elif words:
        path = shlex.quote(str(Path(sys.executable).parent))
        subprocess.run(["bash", "-eo", "pipefail", "-c", f"PATH={path}:$PATH; {line}"], check=True)


def _parse(words):
    app.parse_args(words, exit_on_error=False)


def _smaller(words):
    line, kept = " ".join(words), list(words)
    added = [word for start in SMALLER if line.startswith(start) for word in SMALLER[start].split()]
    for flag in {word for word in added if word.startswith("--")} - {"--set"}:
        if flag in kept:
            del kept[kept.index(flag) : kept.index(flag) + 2]
    return kept + added


def check(words):
    """Fail if a command that is not run names something that does not exist."""
    line = " ".join(words)
    if words[0] == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
        assert {word for word in words[1:] if "=" not in word} <= set(targets)
    elif extras := re.search(r"pip install .*\[(.+)\]", line):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert set(extras[1].split(",")) <= set(project["optional-dependencies"])
    elif line.startswith("python -m benchmarks"):
        _check_benchmark(words[2], words[3:])
    elif re.search(SYNOPSIS, line):
        check_flags(line)
    elif line.startswith(("voxtide ", "torchrun ")):
        _parse(words[words.index("voxtide") + 1 :])


def check_flags(line):
    """Fail unless the command is voxtide's and has each flag that the line names."""
    command = line.split()[1]
    assert command in app, f"{line}: there is no such command"
    unknown = set(re.findall(FLAG, line)) - flags(command)
    assert not unknown, f"{line}: there is no {unknown}"


@cache
def flags(command):
    """Return the flags of one of voxtide's commands."""
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    return {"--help"}.union(*(argument.names for argument in arguments))


class _Parsed(Exception):
    pass


def _check_benchmark(module, arguments):
    if module == "benchmarks":
        assert all(find_spec(f"benchmarks.{name}") for name in arguments)
        return
    spec = find_spec(module)
    assert spec, f"there is no {module}"
    if "ArgumentParser(" in Path(spec.origin).read_text():
        parse = argparse.ArgumentParser.parse_args

        def parse_and_stop(parser):
            parse(parser, arguments)
            raise _Parsed

        with patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop), suppress(_Parsed):
            runpy.run_path(spec.origin, run_name="__main__")
