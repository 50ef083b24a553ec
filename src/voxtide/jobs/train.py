"""Training as the command runs it, with PyTorch loaded only when it is needed."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.learn.training.config import TrainConfig
from voxtide.learn.training.settings import load_config


def choose_config(
    preset: str | None,
    file: Path | None,
    overrides: Mapping[str, Any],
    paths: Sequence[Path] = (),
    learn_from: str | None = None,
) -> TrainConfig:
    """Return the config. With neither a preset nor a file, the preset suits the task.

    `paths` are labels if voxels are learned from, and otherwise logs.
    """
    if preset is None and file is None:
        preset = "finetune" if overrides.get("start_from") else "cpu"
    with needs_extra("learn", "Training"):
        config = load_config(preset, file, overrides, learn_from)
        if not paths:
            return config
        key = "data.labels" if config.supervision.voxels else "data.logs"
        where = {key: [str(path.resolve()) for path in paths]}
        return load_config(preset, file, {**overrides, **where}, learn_from)


def prepare_only(config: TrainConfig, out: Path | None, tell: Callable[[str], None]) -> str:
    """Fill the cache, and return a line that says what it holds."""
    from voxtide.learn.data.prepare import prepare

    if not config.data.cache and out is None:
        raise VoxtideError("Give --cache, the folder to keep the examples in.")
    data = replace(config.data, cache=config.data.cache or str(Path(out or "") / "cache"))
    _, train, val = prepare(config.model, data, tell)
    return (
        f"{data.cache} has {len(train):,} clips of {sum(map(len, train)):,} frames to train on, "
        f"and {len(val):,} to validate on."
    )


def train_to(config: TrainConfig, out: Path, overwrite: bool, tell: Callable[[str], None]) -> str:
    """Train, and return a line on how it went. Only the first of several processes has one."""
    with needs_extra("learn", "Training"):
        from voxtide.learn.training.report import headlines
        from voxtide.learn.training.run import train

    done = train(config, out, overwrite=overwrite, tell=tell)
    if os.environ.get("RANK", "0") != "0":
        return ""
    return (
        f"Trained for {done.steps:,} steps in {done.seconds:.0f} s. On held-out clips: "
        f"{headlines(done.scores)}. The model is {done.model}. Open {done.page}"
    )
