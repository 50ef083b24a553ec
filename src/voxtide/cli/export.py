"""`voxtide export`."""

from pathlib import Path


def export_command(model: Path, /, *, out: Path, overwrite: bool = False) -> None:
    """Write a trained network as one ONNX file, which runs without PyTorch.

    Parameters
    ----------
    model
        A .safetensors file or a training folder.
    out
        The .onnx file to write.
    overwrite
        Replace the file if it is there.
    """
    from voxtide.jobs.export import export_model

    summary = export_model(model, out, overwrite=overwrite)
    print(
        f"Wrote {summary.path} ({summary.size_bytes / 1e6:.1f} MB). It agrees with PyTorch in "
        f"{1 - summary.disagreement:.3%} of the voxels checked."
    )
