"""A command that writes one file replaces it, but never one that it reads."""

from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.exports.files import has_mark
from voxtide.store.reader import Output


def spare_inputs(path: Path, output: Output, log: Path | None = None) -> None:
    """Refuse to replace a stored frame, or a file of the log that the frames came from."""
    if not path.is_file():
        return
    logs = [Path(each).expanduser().resolve() for each in (log, output.meta.log_path) if each]
    places = path.resolve(), path.parent.resolve() / path.name
    in_log = any(place.is_relative_to(each) for place in places for each in logs)
    described_in = path.with_suffix(".yaml") if path.suffix.lower() == ".pgm" else path
    ours = described_in.is_file() and has_mark(described_in)
    if (in_log and not ours) or any(map(path.samefile, output.paths)):
        raise VoxtideError(f"{path} is part of the input or its log. Choose another --out.")
