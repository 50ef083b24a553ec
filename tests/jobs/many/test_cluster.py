"""A real scheduler and workers, on loopback."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import voxtide as vt

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of three workers. Two tests cost it one each."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    file = folder / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", file]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(3):
            start("worker", "--no-nanny", "--nthreads", "2", "--local-directory", folder)
        with distributed.Client(scheduler_file=file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=60)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_cluster_maps_what_this_machine_does(cluster, make_log, tmp_path):
    logs, options = [make_log("a"), make_log("bb")], vt.MapOptions(half_width_m=6)
    spread = vt.Spread(scheduler=cluster.scheduler.address)
    batch = vt.map_logs(logs, tmp_path / "out", options, spread=spread, check=False)
    assert len(batch.done) == 2
    for log in logs:
        vt.map_log(log, tmp_path / log.name, options, check=False)
        there, here = (top / log.name / "frames/000002.npz" for top in (batch.out, tmp_path))
        assert there.read_bytes() == here.read_bytes()


def test_a_worker_of_another_version_is_named(cluster, make_log, run_toy, monkeypatch):
    monkeypatch.setattr("voxtide.jobs.many.cluster.version", lambda name: "99.0")
    with pytest.raises(vt.VoxtideError, match=r"127\.0\.0\.1:\d+ has voxtide .* voxtide 99\.0"):
        run_toy(make_log("a"), scheduler=cluster.scheduler.address)


def test_a_worker_that_cannot_see_the_output_folder_is_named(
    cluster, make_log, run_toy, monkeypatch
):
    from voxtide.jobs.many.ledger import Lease, Ledger

    def unshared(ledger, name, folder):
        return Lease(ledger.folder / "never-written", "token")

    monkeypatch.setattr(Ledger, "lease", unshared)
    with pytest.raises(vt.VoxtideError, match=r"127\.0\.0\.1:\d+ cannot see .*out"):
        run_toy(make_log("a"), scheduler=cluster.scheduler.address)


def test_a_worker_killed_mid_log_loses_nothing(cluster, make_log, run_toy, tmp_path):
    logs = [make_log(name) for name in ("unlucky", "a", "b", "c")]
    batch = run_toy(logs, scheduler=cluster.scheduler.address)
    assert [outcome.details for outcome in batch.done] == [{"threads": 2}] * 4
    _, second = (tmp_path / "unlucky.calls").read_text().split()
    assert (tmp_path / "out/unlucky/result").read_text() == second


def test_a_worker_presumed_dead_neither_blocks_nor_spoils_the_retry(
    cluster, make_log, run_toy, wait_for, tmp_path
):
    calls, addresses = tmp_path / "stalled.calls", cluster.run(lambda: psutil.Process().pid)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(run_toy, make_log("stalled"), scheduler=cluster.scheduler.address)
        pid = int(wait_for(lambda: calls.exists() and calls.read_text()))
        address = next(address for address in addresses if addresses[address] == pid)
        psutil.Process(pid).suspend()  # with the folder's lock in its hand
        try:
            # What the scheduler does when a worker's heartbeats stop.
            cluster.sync(cluster.scheduler.unregister, address=address, stimulus_id="test")
            assert run.result(timeout=60).done
        finally:
            (tmp_path / "wake").touch()
            psutil.Process(pid).resume()
    wait_for((tmp_path / f"stalled.{pid}.ended").exists)
    assert (tmp_path / "out/stalled/result").read_text() == calls.read_text().split()[1] != str(pid)


def test_an_unreachable_scheduler_is_an_error_before_anything_is_written(
    make_log, run_toy, tmp_path, monkeypatch
):
    monkeypatch.setattr("voxtide.jobs.many.cluster._CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(vt.VoxtideError, match=f"No Dask scheduler answers at {address}"):
            run_toy(make_log("a"), scheduler=address)
    assert not (tmp_path / "out").exists()
