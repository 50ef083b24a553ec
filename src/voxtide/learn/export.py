"""A network's step as one ONNX file."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy

import onnx
import torch
from torch import Tensor

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.streaming import Step
from voxtide.runtime.description import CONFIG_KEY, encode_config, layer_shapes
from voxtide.runtime.engine import MEMORY, NEXT_MEMORY

_OPSET = 18
_PER_CAMERA = ("images", "image_from_cell")


class _Forgetful(Step):
    """The step of a network with no memory, which has no such input or output."""

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, ...]:  # type: ignore[override]
        return super().forward(inputs, torch.zeros(()))[:-1]


def to_onnx(network: OccupancyNetwork, example: Mapping[str, Array]) -> bytes:
    """Return the file of a step that takes inputs like `example`, from any number of cameras."""
    network, remembers = deepcopy(network).cpu().float(), network.config.memory
    inputs = {name: torch.tensor(array)[None] for name, array in example.items()}
    cameras = torch.export.Dim.DYNAMIC
    axes = {name: {1: cameras} if name in _PER_CAMERA else None for name in inputs}
    memory = {MEMORY: network.initial_state()} if remembers else {}
    shapes = {"inputs": axes} | dict.fromkeys(memory)
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            (Step if remembers else _Forgetful)(network).eval(),
            kwargs={"inputs": inputs} | memory,
            input_names=[*inputs, *memory],
            output_names=[*layer_shapes(network.config), *[NEXT_MEMORY] * remembers],
            dynamic_shapes=shapes if network.config.cameras else None,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    inner = (v for node in program.model.graph for v in node.outputs if not v.is_graph_output())
    for index, value in enumerate(inner):
        value.name = f"v{index}"  # the exporter lets its own names, such as argmax, clash with ours
    model = program.model_proto
    _strip(model.graph)
    onnx.helper.set_model_props(model, {CONFIG_KEY: encode_config(network.config)})
    onnx.checker.check_model(model)
    content: bytes = model.SerializeToString()
    return content


def _strip(graph: onnx.GraphProto) -> None:
    """Remove the exporter's notes, which hold stack traces with this machine's paths."""
    values = *graph.input, *graph.output, *graph.value_info, *graph.initializer
    for part in (graph, *graph.node, *values):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's remarks on its own workings, and put its failure plainly."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise VoxtideError(
            f"PyTorch cannot export the network ({cause}). A trunk of your own must use only "
            "operators that ONNX has, and must not branch on its values."
        ) from error
    finally:
        logging.disable(before)
