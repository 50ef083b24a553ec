"""One message and an exit status in place of a traceback."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from voxtide.core.errors import VoxtideError, explained

_PIPE_CLOSED = 141  # what a shell shows for SIGPIPE


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process on bad input, a failing disk, a lack of memory, Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot encode is no failure
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        except SystemError as error:  # Numba wraps an interruption that lands inside a kernel
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise
        finally:
            _flush_stdout()
    except VoxtideError as error:
        sys.exit(_message(f"error: {error}", error))
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os._exit(_PIPE_CLOSED)
    except SystemExit as error:
        if isinstance(error.__context__, BrokenPipeError):  # rich met it first
            os._exit(_PIPE_CLOSED)
        raise
    except OSError as error:
        sys.exit(_message(f"error: {explained(error)}", error))
    except MemoryError as error:
        advice = "Use larger voxels, a smaller grid or a shorter range."
        sys.exit(_message(f"error: out of memory. {advice}", error))
    except KeyboardInterrupt as error:
        print(_message("interrupted.", error), file=sys.stderr, flush=True)
        if util := sys.modules.get("multiprocessing.util"):
            util._run_finalizers(0)  # frees the workers' semaphores, which would be told as leaked
        # A plain exit would wait for the worker threads, which may be compiling.
        os._exit(128 + (signal.SIGTERM if isinstance(error, _Terminated) else signal.SIGINT))


def _flush_stdout() -> None:
    """Meet a closed pipe or a full disk here, and not again as the interpreter exits."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "stdout"
        raise


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does."""


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated


def _message(text: str, error: BaseException) -> str:
    return " ".join([f"voxtide: {text}", *getattr(error, "__notes__", [])])
