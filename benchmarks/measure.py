"""Time, memory, and a fresh process to take them in."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter


def timed(function, *args, **options):
    """Return the seconds that one call takes."""
    start = perf_counter()
    function(*args, **options)
    return perf_counter() - start


def status_mb(field):
    """Return this process's resident memory now ("VmRSS") or at its peak ("VmHWM")."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def alone(function, *arguments):
    """Return the result of a call made in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
