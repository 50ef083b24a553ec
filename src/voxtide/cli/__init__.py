"""Arguments, progress and errors. Each command imports its job only when it runs."""

import gc
import os

from voxtide.cli.errors import plain_errors


def main() -> None:
    """Run the command line."""
    # Our matrices are tiny, and OpenBLAS's idle threads would spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    with plain_errors():
        from voxtide.cli.app import app

        app()
    gc.freeze()  # spares the interpreter's exit a walk over all of them
