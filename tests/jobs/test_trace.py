import numpy as np

import voxtide as vt


def test_a_trace_finds_the_log_and_goes_on_without_it(tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    log.mkdir()
    x, y = np.mgrid[2:12:0.1, -4:4:0.1].reshape(2, -1)
    post = [(8.1, 1.1, z) for z in np.linspace(-1.2, -0.5, 30)]
    np.save(log / "0.npy", np.vstack([np.column_stack([x, y, 0 * x - 1.7]), post]))
    (log / "poses.txt").write_text("0 -1 0 100 1 0 0 50 0 0 1 0\n")
    vt.map_log(log, out, vt.MapOptions(half_width_m=12), check=False)
    found = vt.trace_output(out, 0, (98.9, 58.1), world=True)
    assert (found.returns.in_the_way, found.lost_at) == (30, None)

    notes = []
    log.rename(tmp_path / "moved")
    found = vt.trace_output(out, -1, (8.1, 1.1), tell=notes.append)
    assert found.returns is None
    assert found.cells["obstacle"]
    assert "no longer at" in notes[0]
    assert vt.trace_output(out, 0, (8.1, 1.1), log=tmp_path / "moved").returns.in_the_way == 30
