"""What is judged. Each has a `name`, `class_names`, and `run(clip)`, which yields occupancies."""

import numpy as np

import voxtide as vt
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.jobs.models import model_file
from voxtide.learn.data.examples import class_table
from voxtide.runtime.description import input_types, layer_shapes
from voxtide.runtime.engine import to_occupancy
from voxtide.runtime.voxels import LOWEST, TOP_STEPS

_NO_FRAME = vt.Frame(0, np.eye(4), ())


class Network:
    """The weights of a voxtide network or of `TrainableFlashOcc`, in float32, on CUDA if possible.

    It runs eagerly: clips run on several threads, which would break the capture of a CUDA graph.
    """

    def __init__(self, path):
        import torch

        from voxtide.learn.checkpoint import read_model
        from voxtide.learn.network import OccupancyNetwork as Kind

        self.config, weights = read_model(model_file(path))
        self.name, self.class_names = str(path), self.config.class_names
        if "laterals.0.weight" in weights:
            from benchmarks.flashocc import TrainableFlashOcc as Kind
        torch.set_num_threads(1)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self.module = Kind(self.config)
        self.module.load_state_dict(weights)
        self.module.to(self._device).eval().requires_grad_(False)

    def batches(self, clip):
        """Yield each frame's inputs as a batch of one."""
        import torch

        for index in range(len(clip)):
            inputs = clip.inputs(index, input_types(self.config, 1))
            yield {name: torch.tensor(a, device=self._device)[None] for name, a in inputs.items()}

    def run(self, clip):
        memory = self.module.initial_state()
        for batch in self.batches(clip):
            outputs, memory = self.module(batch, memory)
            decoded = self.module.decode(outputs, batch)
            names = layer_shapes(self.config)
            layers = {name: getattr(decoded, name)[0].contiguous().cpu().numpy() for name in names}
            yield to_occupancy(layers, clip.grid, _NO_FRAME, is_blind=False)


class Classical:
    """The live mapper ("live_map"), or the same with one sweep at a time ("sweep")."""

    class_names = ()

    def __init__(self, layer):
        self._layer = layer
        self.name = {"live_map": "mapper", "sweep": "mapper, one sweep"}[layer]

    def run(self, clip):
        grid = clip.grid
        floors = np.arange(grid.shape[2], dtype=np.float32)
        for index in range(len(clip)):
            codes = clip.inputs(index, [self._layer])[self._layer]
            tops = floors + (codes + np.float32(0.5 - LOWEST)) / TOP_STEPS
            top_m = grid.lower_m[2] + tops * grid.voxel_size_m  # read only where occupied
            yield vt.Occupancy(grid, np.minimum(codes, LOWEST), top_m=top_m)


class Average:
    """The same prediction for every frame: occupied where `share` is over `threshold`."""

    def __init__(self, grid, share, classes, threshold, class_names):
        self.name, self.class_names = f"occupied in over {threshold:.0%}", class_names
        semantics = class_table(OCC3D_CLASSES, class_names).take(classes) - 1
        self._scene = vt.Occupancy(grid, (share > threshold) + np.uint8(1), semantics=semantics)

    def run(self, clip):
        return [self._scene] * len(clip)
