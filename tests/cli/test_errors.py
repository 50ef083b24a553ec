import subprocess
import sys

SCRIPT = """
from voxtide.cli.errors import plain_errors
with plain_errors():
    inner = SystemError()
    inner.__cause__ = KeyboardInterrupt()
    raise SystemError from inner
"""


def test_an_interruption_that_numba_wrapped_gives_no_traceback():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "voxtide: interrupted.\n")
