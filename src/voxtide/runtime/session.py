"""An exported network in ONNX Runtime."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.kernels.threads import thread_count
from voxtide.runtime.description import (
    CONFIG_KEY,
    decode_config,
    input_types,
    layer_shapes,
    memory_shape,
)
from voxtide.runtime.engine import MEMORY, NEXT_MEMORY

_MAX_BYTES = 2**31  # protobuf's limit
_FATAL_ONLY = 4
_REMEDY = "Give a file that voxtide export wrote."


class OnnxEngine:
    """Runs the file at `path`, or `content` in its name, on the CPU."""

    def __init__(
        self, path: Path, threads: int | None = None, content: bytes | None = None
    ) -> None:
        if content is None and path.stat().st_size >= _MAX_BYTES:
            raise VoxtideError(f"{path} is over 2 GB, which no ONNX file can be. {_REMEDY}")
        content = path.read_bytes() if content is None else content
        self._path, self._digest = path, hashlib.sha256(content).hexdigest()
        self._session = _open(content, path, thread_count(threads))
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.config = decode_config(metadata.get(CONFIG_KEY), path)
        self._shapes = {port.name: tuple(port.shape[1:]) for port in self._session.get_inputs()}
        self._outputs = [*layer_shapes(self.config), *[NEXT_MEMORY] * self.config.memory]
        self._check_ports()
        self._memory: dict[str, Array] = {}
        if self.config.memory:
            self._memory[MEMORY] = np.zeros((1, *self._shapes[MEMORY]), np.float32)

    def digest(self) -> str:
        return self._digest

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        feed = {name: inputs[name][None] for name in self._shapes if name != MEMORY}
        try:
            results = self._session.run(self._outputs, feed | self._memory)
        except Exception as error:  # its errors share no narrower base
            raise VoxtideError(f"{self._path} does not run ({error}). {_REMEDY}") from error
        if self._memory:
            self._memory[MEMORY] = results.pop()
        return {name: result[0] for name, result in zip(self._outputs, results, strict=False)}

    def _check_ports(self) -> None:
        config = self.config
        outputs = {port.name: tuple(port.shape[1:]) for port in self._session.get_outputs()}
        memory = memory_shape(config) if config.memory else None
        if not (
            set(self._shapes) <= {MEMORY, *input_types(config, 1)}
            and self._shapes.get(MEMORY) == memory == outputs.get(NEXT_MEMORY)
            and all(outputs.get(name) == shape for name, shape in layer_shapes(config).items())
        ):
            raise VoxtideError(
                f"The inputs and outputs of {self._path} do not fit its config. {_REMEDY}"
            )


def _open(content: bytes, path: Path, threads: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _FATAL_ONLY
    options.enable_mem_pattern = False  # it makes the second frame, and the rest a little, slower
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # its errors share no narrower base
        raise VoxtideError(
            f"{path} is damaged or is not an ONNX model ({str(error).strip()}). {_REMEDY}"
        ) from error
