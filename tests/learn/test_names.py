import subprocess
import sys

from voxtide import learn


def test_every_public_name_loads():
    assert [getattr(learn, name).__name__ for name in learn.__all__] == learn.__all__


def test_without_pytorch_a_part_says_how_to_install_it():
    program = "import sys; sys.modules['torch'] = None; from voxtide.learn import warp_bev"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "needs the package torch" in done.stderr
    assert "pip install" in done.stderr and '"torch>=' in done.stderr
