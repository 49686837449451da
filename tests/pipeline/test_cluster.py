"""A real Dask scheduler and worker processes, on loopback."""

import os
import signal
import threading
from contextlib import contextmanager

import pytest

from vsr_htk import sweep, train
from vsr_htk.runtime.progress import Progress
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import VsrError


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local_cluster:
        yield local_cluster


class WorkerKiller(Progress):
    """Kills a worker process shortly after each task in `titles` starts."""

    def __init__(self, cluster, *titles):
        self.cluster, self.titles, self.killed_pids = cluster, list(titles), []

    @contextmanager
    def track_task(self, title, total):
        if self.titles and title.startswith(self.titles[0]):
            self.titles.pop(0)
            self.killed_pids.append(self.cluster.workers[len(self.killed_pids)].pid)
            threading.Timer(0.02, os.kill, (self.killed_pids[-1], signal.SIGKILL)).start()
        yield lambda completed_count: None


def get_scores_and_checksum(results):
    return results["scores"], results["checksums"]["models"]


def test_cluster_results_equal_local_results_after_worker_failures(
    drawn, engine, cluster, empty_pages, tmp_path
):
    killer = WorkerKiller(cluster, "Tracking mouths", "Re-estimate (silence")
    address = cluster.scheduler_address
    overrides = {
        "split": drawn.small_split,
        "hmm.passes": {"timed": 1, "monophones": 1, "realigned": 1},
        "decode.phones.grammar": "none",
    }
    cluster_run = train(
        drawn.recipe, tmp_path / "a", overrides, engine=engine, scheduler=address, progress=killer
    )
    local = train(drawn.recipe, tmp_path / "b", overrides, engine=engine, jobs=1)
    assert len(killer.killed_pids) == 2
    assert get_scores_and_checksum(cluster_run.results) == get_scores_and_checksum(local.results)


@pytest.mark.slow
def test_cluster_sweep_equals_local_sweep(toy, cluster):
    def run_sweep(output_name, **execution):
        vary = {"hmm.states": [2, 3]}
        sweep_result = sweep(
            toy.write_recipe(),
            toy.directory / output_name,
            {"hmm.contexts": "none", "hmm.mixtures": 1, "decode.phones.grammar": "none"},
            vary=vary,
            engine="builtin",
            **execution,
        )
        return [get_scores_and_checksum(results) for results in sweep_result.results.values()]

    cluster_run = run_sweep("a", scheduler=cluster.scheduler_address)
    assert len(cluster_run) == 2 and cluster_run == run_sweep("b", jobs=1)


def test_scheduler_without_workers_times_out(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("vsr_htk.runtime.workers.WORKER_TIMEOUT_SECONDS", 0.2)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        Workers(scheduler=cluster.scheduler_address) as workers,
        pytest.raises(VsrError, match="No worker joined"),
    ):
        workers.map(abs, [1, 2])
