"""`voxtide export`: a trained network in, one checked ONNX file out."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.jobs.models import ONNX, WEIGHTS, Model, model_file
from voxtide.runtime.agreement import disagreement, made_up_stream
from voxtide.runtime.session import OnnxEngine
from voxtide.store.files import make_way, write_whole

_CHECKED_FRAMES = 4
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class ExportSummary:
    """What was written."""

    path: Path
    size_bytes: int
    disagreement: float
    """The largest share of a checked frame's voxels in which the file and PyTorch differ."""


def export_model(
    model: Model, out: str | PathLike[str], *, overwrite: bool = False
) -> ExportSummary:
    """Write a .safetensors file, a training folder or a network as the ONNX file `out`."""
    out = Path(out).expanduser()
    if out.suffix.lower() != ONNX or out.is_dir():
        raise VoxtideError(f"{out} cannot be the model's file. Give a name that ends in {ONNX}.")
    if out.exists() and not overwrite:
        raise VoxtideError(f"{out} is in the way. Choose another --out, or pass --overwrite.")
    if isinstance(model, str | PathLike) and (model := model_file(model)).suffix.lower() == ONNX:
        raise VoxtideError(f"{model} is already ONNX. Give a {WEIGHTS} file or a training folder.")
    make_way(out)
    with needs_extra("learn", "Exporting a model"):
        from voxtide.learn.export import to_onnx
        from voxtide.learn.streaming import TorchEngine

    original = TorchEngine(model, "cpu")
    stream = list(made_up_stream(original.config, _CHECKED_FRAMES))
    content = to_onnx(original.network, stream[0])
    exported = OnnxEngine(out, content=content)
    share = max(disagreement(original(inputs), exported(inputs)) for inputs in stream)
    if share > _TOLERANCE:
        raise VoxtideError(
            f"The exported network differs from PyTorch in {share:.1%} of the voxels, so {out} was "
            "not written. Check that its weights are finite, and that a trunk of your own is not "
            "random and uses only operators that ONNX has."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, content)
    return ExportSummary(out, len(content), share)
