import os
import shutil
import subprocess
import sys

from voxtide.kernels import jit

CALLER = """
from helper import number
from jit import kernel

@kernel
def answer():
    return number()

print(answer(), len(answer.stats.cache_hits))
"""
HELPER = "from jit import inline\n\n@inline\ndef number():\n    return {}\n"


def test_a_cached_kernel_is_reused_until_a_helper_in_another_file_changes(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)

    def answer_and_cache_hits(number):
        (tmp_path / "helper.py").write_text(HELPER.format(number))
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.check_output(command, text=True).split()

    assert answer_and_cache_hits(1) == ["1", "0"]
    assert answer_and_cache_hits(1) == ["1", "1"]
    assert answer_and_cache_hits(2) == ["2", "0"]
    (code,) = tmp_path.glob("__pycache__/caller*.nbc")
    stale = code.read_bytes()
    assert answer_and_cache_hits(3) == ["3", "0"]
    code.write_bytes(stale)  # as a kill between the index and the code leaves it
    assert answer_and_cache_hits(3) == ["3", "0"]


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "helper.py").write_text(HELPER.format(7))
    (blocked := tmp_path / "__pycache__").touch()  # a file stops even root from making the folder
    env = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    command = [sys.executable, "-B", tmp_path / "caller.py"]
    assert subprocess.check_output(command, text=True, env=env).split() == ["7", "0"]
