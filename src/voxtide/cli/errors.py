"""One message and an exit status in place of a traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from voxtide.core.errors import VoxtideError


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process on bad input, a failing disk, a lack of memory, Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except VoxtideError as error:
        sys.exit(_message(f"error: {error}", error))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        sys.exit(_message(f"error: {cause}", error))
    except MemoryError as error:
        advice = "Use larger voxels, a smaller grid or a shorter range."
        sys.exit(_message(f"error: out of memory. {advice}", error))
    except KeyboardInterrupt as error:
        print(_message("interrupted.", error), file=sys.stderr, flush=True)
        # A plain exit would wait for the worker threads, which may be compiling.
        os._exit(128 + (signal.SIGTERM if isinstance(error, _Terminated) else signal.SIGINT))


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does."""


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated


def _message(text: str, error: BaseException) -> str:
    return " ".join([f"voxtide: {text}", *getattr(error, "__notes__", [])])
