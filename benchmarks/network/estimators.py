"""What is judged. Each has a `name`, `class_names`, and `run(clip)`, which yields occupancies."""

import threading
from pathlib import Path

import numpy as np

import voxtide as vt
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.jobs.models import ONNX, model_file, open_engine
from voxtide.learn.data.examples import class_table
from voxtide.runtime.description import input_types
from voxtide.runtime.engine import LAYERS, to_occupancy
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_NO_FRAME = vt.Frame(0, np.eye(4), ())


def device():
    import torch

    torch.set_num_threads(1)  # clips run side by side
    return "cuda" if torch.cuda.is_available() else "cpu"


class Network:
    """A model's file, with what `Predictor` would give. Each thread has its own memory."""

    def __init__(self, path):
        self.name, self._local = str(path), threading.local()
        self._device = None if Path(path).suffix == ONNX else device()
        self.config = self._engine().config
        self.class_names = self.config.class_names

    def _engine(self):
        if not hasattr(self._local, "engine"):
            self._local.engine = self._open()
        return self._local.engine

    def _open(self):
        return open_engine(self.name, self._device, threads=1)

    def run(self, clip):
        engine, names = self._engine(), input_types(self.config, 1)
        for index in range(len(clip)):
            yield to_occupancy(engine(clip.inputs(index, names)), clip.grid, _NO_FRAME)


class Peer(Network):
    """A checkpoint of `TrainableFlashOcc`, decoded as voxtide's networks are."""

    def _open(self):
        import torch

        from benchmarks.flashocc import TrainableFlashOcc
        from voxtide.learn.checkpoint import read_model
        from voxtide.learn.streaming import Step

        config, weights = read_model(model_file(self.name))
        network = TrainableFlashOcc(config)
        network.load_state_dict(weights)
        step = Step(network).to(self._device).eval()

        @torch.inference_mode()
        def engine(inputs):
            batch = {name: torch.tensor(a, device=self._device)[None] for name, a in inputs.items()}
            *layers, _ = step(batch, None)
            return {name: a[0].cpu().numpy() for name, a in zip(LAYERS, layers, strict=True)}

        engine.config = config
        return engine


class Classical:
    """The live mapper ("live_map"), or the same with one sweep at a time ("sweep")."""

    class_names = ()

    def __init__(self, layer):
        self._layer = layer
        self.name = {"live_map": "mapper", "sweep": "mapper, one sweep"}[layer]

    def run(self, clip):
        for index in range(len(clip)):
            codes = clip.inputs(index, [self._layer])[self._layer]
            top = (codes + np.float32(0.5 - LOWEST)) / TOP_STEPS
            layers = {"state": np.minimum(codes, LOWEST), "top": top}
            occupancy = to_occupancy(
                layers | {"semantics": codes, "probability": top}, clip.grid, _NO_FRAME
            )
            yield vt.Occupancy(clip.grid, occupancy.state, top_m=occupancy.top_m)


class Average:
    """The same prediction for every frame: occupied where `share` is over `threshold`."""

    def __init__(self, grid, share, classes, threshold, class_names):
        self.name, self.class_names = f"occupied in over {threshold:.0%}", class_names
        semantics = class_table(OCC3D_CLASSES, class_names).take(classes) - 1
        self._scene = vt.Occupancy(grid, (share > threshold) + np.uint8(1), semantics=semantics)

    def run(self, clip):
        return [self._scene] * len(clip)
