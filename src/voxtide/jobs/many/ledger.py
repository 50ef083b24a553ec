"""What an output folder remembers of its logs: their names, who has each, and which are done."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from voxtide.core.errors import VoxtideError
from voxtide.jobs.many.names import key_of, name_logs
from voxtide.jobs.many.stamps import Stamp
from voxtide.readers.source import Source
from voxtide.store.claim import Superseded, evict, locked, require_empty, require_folder
from voxtide.store.files import naming, write_whole

LEDGER = ".voxtide-logs"


@dataclass(frozen=True)
class Receipt:
    """The proof that a log was finished."""

    recipe: str
    """The command, its settings and voxtide's version."""
    inputs: Stamp
    outputs: Stamp
    frame_count: int
    details: Any


@dataclass(frozen=True)
class Lease:
    """One attempt's right to write a log's result. It lasts while the file holds its token."""

    path: Path
    token: str

    def is_held(self) -> bool:
        try:
            return self.path.read_text() == self.token
        except FileNotFoundError:
            return False

    def require(self) -> None:
        if not self.is_held():
            raise Superseded

    def revoke(self) -> None:
        """Stop the holder at its next frame."""
        self.path.write_text("")

    def release(self) -> None:
        """Record that the holder has returned."""
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Ledger:
    """A hidden folder in the output folder. Workers only read it, but for `warm`."""

    out: Path

    @property
    def folder(self) -> Path:
        return self.out / LEDGER

    @property
    def warm(self) -> Path:
        """A file that appears when a worker has made a frame, and so compiled the kernels."""
        return self.folder / "warm"

    def names(self, sources: Sequence[Source]) -> list[str]:
        """Return each log's name, and keep it for that log from now on."""
        path = self.folder / "names"
        try:
            text = path.read_bytes() if path.exists() else b"{}"
            names = name_logs(sources, msgspec.json.decode(text, type=dict[str, str]))
        except msgspec.DecodeError:
            raise VoxtideError(f"{path} is damaged. Delete it, and run again.") from None
        if any(name != Path(name).name or name[:1] in ("", ".") for name in names.values()):
            raise VoxtideError(f"{path} names a place outside {self.out}. Delete it.")
        write_whole(path, json.dumps(names, indent=2).encode())
        return [names[key_of(source)] for source in sources]

    def finished(self, name: str, recipe: str) -> Receipt | None:
        """Return the log's receipt, if the recipe, the log and its result are as they were."""
        with suppress(OSError, ValueError, msgspec.DecodeError):
            record = json.loads((self.folder / f"{name}.json").read_bytes())
            receipt = msgspec.convert(record, Receipt)
            if (
                receipt.recipe == recipe
                and receipt.outputs.holds()
                and receipt.inputs.holds(skip=self.out)
            ):
                return receipt
        return None

    def record(self, name: str, receipt: Receipt) -> None:
        write_whole(self.folder / f"{name}.json", json.dumps(receipt, default=vars).encode())

    def lease(self, name: str, folder: Path) -> Lease:
        """Take a log and its folder from any earlier attempt that never returned."""
        lease = Lease(self.folder / f"{name}.lease", uuid.uuid4().hex)
        was_out = lease.path.exists()
        with naming(lease.path):  # in place, which NFS shows to the next reader at once
            lease.path.write_text(lease.token)
        if was_out:
            evict(folder)
        return lease


@contextmanager
def open_ledger(out: Path, *, beside_others: bool) -> Iterator[Ledger]:
    """Hold `out` for one run over many logs."""
    ledger = Ledger(out)
    require_folder(out)
    if not (beside_others or ledger.folder.is_dir()):
        require_empty(out)
    with locked(ledger.folder):
        ledger.warm.unlink(missing_ok=True)
        yield ledger
