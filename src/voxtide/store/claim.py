"""Whether a run may write into a folder."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from voxtide.core.errors import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.store.layout import META, frame_paths
from voxtide.store.meta import Meta, read_meta

REMEDY = "Choose another --out folder, or pass --overwrite to replace that result."
LOCK = ".voxtide-lock"


class Superseded(BaseException):
    """The folder was given to another run, so this one must leave without touching it."""


@contextmanager
def holding(
    folder: Path, check: Callable[[], None], tidy: Callable[[Path], None]
) -> Iterator[None]:
    """Keep other runs out of a folder that passes `check`, and `tidy` it before and after."""
    check()  # so that not even the lock lands in a foreign folder
    with locked(folder):
        check()
        tidy(folder)
        try:
            yield
        except Superseded:
            raise  # the scratch files are now the other run's
        except BaseException:
            tidy(folder)
            raise
        tidy(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder and lock it. The system frees the lock of a process that is killed."""
    require_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise VoxtideError(
            f"Another voxtide run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:  # name the user's folder, not the lock
        raise OSError(error.errno, error.strerror, str(folder)) from error
    with lock:
        yield


def evict(folder: Path) -> None:
    """Free a folder of a run that is presumed dead, but may be frozen with the lock in its hand."""
    (folder / LOCK).unlink(missing_ok=True)


def earlier_result(folder: Path) -> Meta | None:
    """Return the description of the result that a folder holds, if it holds one."""
    with suppress(VoxtideError, FileNotFoundError, NotADirectoryError):
        return read_meta(folder / META)
    return None


def check_claim(folder: Path, meta: Meta, overwrite: bool, beside: Collection[str] = ()) -> None:
    """Raise unless the run that `meta` describes can write here and lose nothing unasked."""
    if not folder.exists():
        return
    require_folder(folder)
    earlier, frames = earlier_result(folder), frame_paths(folder)
    if earlier is None and _is_of_a_log(folder, meta):
        raise VoxtideError(
            f"{folder} holds a log's own files, and a result among them would keep the log from "
            f"opening. Choose another --out folder, such as {folder / (meta.command or 'out')}."
        )
    in_the_way = [folder / name for name in meta.files if not earlier or name not in earlier.files]
    if earlier is None:
        in_the_way += [folder / META, *frames.values()]
    for path in filter(Path.exists, in_the_way):
        raise VoxtideError(
            f"{path} is in the way, and is not part of a result that this voxtide can replace. "
            "Move it, or choose another --out folder."
        )
    if overwrite:
        return
    if earlier is None:
        require_empty(folder, beside)
    elif frames and (difference := _difference(earlier, meta, max(frames))):
        raise VoxtideError(f"{folder} holds a result {difference}. {REMEDY}")
    elif earlier.command != meta.command and any((folder / n).exists() for n in earlier.files):
        raise VoxtideError(f"{folder} holds a result of voxtide {earlier.command}. {REMEDY}")


def require_folder(folder: Path) -> None:
    """Raise if something else than a folder has this name."""
    if folder.exists() and not folder.is_dir():
        raise VoxtideError(f"{folder} is a file. Give a folder for --out.")


def require_empty(folder: Path, beside: Collection[str] = ()) -> None:
    """Raise if the folder holds anything but hidden files and the names in `beside`."""
    if others := [path.name for path in folder.glob("[!.]*") if path.name not in beside]:
        raise VoxtideError(
            f"{folder} already holds other files, such as {min(others)}. Choose a new or empty "
            "--out folder, or pass --overwrite to write beside them."
        )


def _is_of_a_log(folder: Path, meta: Meta) -> bool:
    """Return whether the folder's files are of the run's own log, or are another plain log."""
    if not any(path.is_file() for path in folder.glob("[!.]*")):
        return folder.resolve() == Path(meta.log_path)
    if meta.log_path and folder.resolve().is_relative_to(meta.log_path):
        return True
    from voxtide.readers.folder import find

    return any(not source.doubtful for source in find(folder, ReadOptions()))


def _difference(earlier: Meta, meta: Meta, last_frame: int) -> str:
    if earlier.command != meta.command:
        return f"of `voxtide {earlier.command}`" if earlier.command else "of another program"
    if (earlier.log_path, earlier.log_name) != (meta.log_path, meta.log_name):
        return f"of another log, {earlier.log_path or earlier.log_name}"
    for name in meta.read_options | earlier.read_options:
        before, now = (m.read_options.get(name, "at its default") for m in (earlier, meta))
        if before != now:
            return f"of the log read with {name} {before}, not {now}"
    for name in meta.options | earlier.options:
        if (before := earlier.options.get(name)) != (now := meta.options.get(name)):
            return f"made with {name} {before}, not {now}"
    if earlier.grid != meta.grid:
        return f"on another grid, {earlier.grid}"
    if last_frame >= meta.frame_count:
        return f"with more frames than the {meta.frame_count} that the log has now"
    return ""
