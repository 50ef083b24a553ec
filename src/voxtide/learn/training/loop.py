"""The steps of a run, and what happens between them."""

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import Tensor

from voxtide.core.errors import VoxtideError
from voxtide.learn.checkpoint import save_model
from voxtide.learn.data.dataset import Batch, OccupancyDataset, batches
from voxtide.learn.data.resident import fits, resident_batches
from voxtide.learn.data.sampler import SequenceSampler
from voxtide.learn.data.windows import in_windows, window_counts
from voxtide.learn.losses import class_weights
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.supervision.variety import varied
from voxtide.learn.training.config import TrainConfig
from voxtide.learn.training.folder import MODEL, Record, restore, save_run
from voxtide.learn.training.report import headlines, write_report
from voxtide.learn.training.step import Unrolled, learning_rate, make_optimiser
from voxtide.learn.training.validation import validate

_ROWS = 200  # about how many points a curve has
_NEWS_EVERY_S = 10
_AGREE_EVERY = 10  # steps, between which several processes do not look at the clock


class Loop:
    """Trains a network from where `record` stands. Only a curve's point waits for the device."""

    def __init__(
        self,
        network: OccupancyNetwork,
        datasets: tuple[OccupancyDataset, OccupancyDataset],
        config: TrainConfig,
        record: Record,
        out: Path,
        accelerator: Accelerator,
        tell: Callable[[str], None],
    ) -> None:
        self._network, (self._train, self._val), self._config = network, datasets, config
        self._record, self._out, self._accelerator, self._tell = record, out, accelerator, tell
        self._plan = plan = config.optimisation
        weights = None
        if plan.class_weights != "none" and config.supervision.voxels:
            weights = class_weights(self._train.class_counts(), plan.class_weights).float()
        for module in network.modules():
            if plan.channels_last and isinstance(module, torch.nn.Conv2d):
                module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        unrolled = Unrolled(network, plan, weights, config.supervision, config.rendered_arrays)
        self._model = accelerator.prepare(unrolled.train())
        self._optimiser = make_optimiser(network, config)
        self._state = network.initial_state(plan.batch)
        self._terms: list[Tensor] = []
        self._term_names: list[str] = []
        self._told_s = self._saved_s = self._row_s = self._zero_s = 0.0

    def resume(self, tensors: dict[str, Tensor]) -> None:
        """Take up the weights, the optimiser's moments and this process's streams."""
        restore(tensors, self._network, self._optimiser)
        share = tensors["state"].chunk(self._accelerator.num_processes)
        self._state = share[self._accelerator.process_index].to(self._state.device, copy=True)

    def run(self) -> None:
        """Train to the end."""
        record, plan, frames = self._record, self._plan, self._frames()
        self._zero_s = time.perf_counter() - record.elapsed_s
        self._told_s = self._saved_s = self._row_s = record.elapsed_s
        row_progress = self._progress()
        while record.validations < plan.validations:
            if record.step == 0 or self._progress() < 1:
                self._step(list(islice(frames, plan.unroll)))
                self._read_clock()
            progress = self._progress()
            due = math.floor(progress * plan.validations + 1e-9)
            must_save = record.elapsed_s - self._saved_s >= plan.save_every_s
            must_tell = record.elapsed_s - self._told_s >= _NEWS_EVERY_S
            must_validate = due > record.validations
            if must_save or must_tell or must_validate or progress - row_progress >= 1 / _ROWS:
                self._add_row(must_tell)
                row_progress = progress
            if must_save or must_validate:
                self._save()
            if must_validate:
                self._validate(due)
        self._save()

    def _frames(self) -> Iterator[Batch]:
        config, accelerator = self._config, self._accelerator
        lengths, unroll = self._train.lengths, self._plan.unroll
        window = unroll if config.supervision.renders else 1
        windows = SequenceSampler(
            window_counts(lengths, window),
            self._plan.batch,
            seed=config.seed,
            augment=config.data.augment,
            start=self._record.step * unroll // window,
            rank=accelerator.process_index,
            processes=accelerator.num_processes,
        )
        sampler, device = in_windows(windows, lengths, window), accelerator.device
        room_bytes = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
        if room_bytes and fits(self._train, config.data.device_share * room_bytes):
            return resident_batches(self._train, sampler, device)
        return iter(batches(self._train, sampler, config.data.loaders, device))

    def _step(self, frames: list[Batch]) -> None:
        record, accelerator = self._record, self._accelerator
        # Whatever is random in a network then needs no saving.
        torch.manual_seed(hash((self._config.seed, record.step, accelerator.process_index)))
        rate = learning_rate(self._plan, record.step, self._progress())
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["share"]
        if self._config.supervision.images and self._config.data.augment:
            frames = varied(frames)
        terms, self._state = self._model(frames, self._state)
        values = torch.stack([term.float() for term in terms.values()])
        accelerator.backward(values.sum())
        if self._plan.clip_norm:
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), self._plan.clip_norm)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._terms.append(values.detach())
        self._term_names = list(terms)
        record.step += 1

    def _read_clock(self) -> None:
        """Processes must agree on the time, since it decides the rate and when they all stop."""
        record, accelerator = self._record, self._accelerator
        now_s = time.perf_counter() - self._zero_s
        if accelerator.num_processes == 1:
            record.elapsed_s = now_s
        elif record.step % _AGREE_EVERY == 1 or self._progress() >= 1:
            clock = torch.tensor([now_s], device=accelerator.device)
            record.elapsed_s = float(accelerator.gather(clock).max())
        if record.step == 1:
            record.startup_s = record.elapsed_s

    def _progress(self) -> float:
        record, plan = self._record, self._plan
        if not plan.minutes:
            return record.step / plan.steps
        if record.elapsed_s >= 60 * plan.minutes:
            return 1.0
        return (record.elapsed_s - record.startup_s) / (60 * plan.minutes - record.startup_s)

    def _add_row(self, aloud: bool) -> None:
        record, plan, accelerator = self._record, self._plan, self._accelerator
        if not self._terms:
            return
        means = accelerator.reduce(torch.stack(self._terms).mean(0), "mean").tolist()
        if not math.isfinite(loss := sum(means)):
            raise VoxtideError(
                f"The loss is {loss} by step {record.step:,}. What {self._out} holds is from "
                "before. Start anew with a lower optimisation.learning_rate."
            )
        now_s = time.perf_counter() - self._zero_s
        examples = len(self._terms) * plan.batch * plan.unroll * accelerator.num_processes
        speed = examples / (now_s - self._row_s)
        row = {"elapsed_s": now_s, "examples_per_s": speed, "loss": loss}
        row |= {f"loss_{name}": mean for name, mean in zip(self._term_names, means, strict=True)}
        row["learning_rate"] = learning_rate(plan, record.step, self._progress())
        record.rows.append({"step": record.step} | {k: float(f"{v:.5g}") for k, v in row.items()})
        self._terms, self._row_s = [], now_s
        if aloud:
            self._told_s = record.elapsed_s
            self._tell(
                f"Step {record.step:,} ({self._progress():.0%}, {now_s:.0f} s): loss {loss:.4f}, "
                f"{speed:,.{0 if speed >= 10 else 1}f} examples a second."
            )

    def _save(self) -> None:
        state = self._accelerator.gather(self._state)
        if self._accelerator.is_main_process:
            save_run(self._out, self._record, self._network, self._optimiser, state)
            save_model(self._network, self._out / MODEL)
        self._saved_s, self._row_s = self._record.elapsed_s, time.perf_counter() - self._zero_s

    def _validate(self, number: int) -> None:
        record, config, dataset = self._record, self._config, self._val
        is_last = number >= self._plan.validations
        if not is_last:
            dataset = dataset.of(dataset.clips[: config.data.val_clips])
        scores, samples = validate(self._network, dataset, config, self._accelerator, rays=is_last)
        record.validations, record.scores = number, scores
        record.rows[-1] |= {k: round(v, 3) for k, v in scores.items() if isinstance(v, float)}
        if self._accelerator.is_main_process:
            write_report(self._out, record, samples, self._network.config.class_names)
        self._tell(f"Step {record.step:,}, on held-out clips: {headlines(scores)}.")
        self._row_s = time.perf_counter() - self._zero_s
