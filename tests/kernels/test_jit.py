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
