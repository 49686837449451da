"""Interruptions, concurrent runs and full disks end in correct results or a clear error."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from vsr_htk import train
from vsr_htk.storage.output_directory import lock_output_directory
from vsr_htk.utils.errors import VsrError

TRIPHONES = {"hmm.contexts": "cross-word", "hmm.mixtures": 2}
STAGES = [
    "Tracking mouths",
    "Write HTK parameter files",
    "Re-estimate (monophones, pass 2",
    "Choose pronunciations",
    "Tie states",
    "Recognise dev phones",
    "Score test words",
]
needs_proc = pytest.mark.skipif(
    not Path("/proc/self/environ").exists(), reason="needs Linux's /proc"
)


def get_scores_and_model_hash(results):
    return results["scores"], results["checksums"]["models"]


def list_marked_processes(marker):
    """Return the ids of processes that inherited `marker` in their environment."""
    process_ids = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            if marker.encode() in file.read_bytes():
                process_ids.append(file.parent.name)
        except OSError:
            continue
    return process_ids


def interrupt_at(stage, command, signal_number):
    marker = uuid.uuid4().hex
    with subprocess.Popen(
        command,
        env=os.environ | {"MARK": marker},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith(stage) for line in process.stderr), f"never reached {stage}"
        time.sleep(1 if stage == STAGES[0] else 0.01)
        # A terminal sends Ctrl-C to the whole group; a kill reaches only the main process.
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        remaining_errors = process.stderr.read()
    assert process.returncode != 0
    assert "Traceback" not in remaining_errors
    deadline = time.monotonic() + 20
    while list_marked_processes(marker) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert list_marked_processes(marker) == []


@needs_proc
@pytest.mark.parametrize(
    "signal_number",
    [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGKILL],
    ids=["ctrl-c", "kill"],
)
def test_a_run_stopped_at_each_stage_resumes_to_the_same_results(
    drawn, empty_pages, tmp_path, engine, signal_number
):
    overrides = TRIPHONES | {f"split.{name}": ids for name, ids in drawn.small_split.items()}
    command = [sys.executable, "-m", "vsr_htk", "train", drawn.recipe, "--out", tmp_path / "run"]
    command += [
        "--engine",
        engine,
        "--jobs",
        "2",
        *(f"--set={k}={json.dumps(v)}" for k, v in overrides.items()),
    ]
    # Both signals stop the first stage; the later stages are divided between them.
    for stage in (STAGES[0], *STAGES[1 + (signal_number == signal.SIGINT) :: 2]):
        interrupt_at(stage, command, signal_number)
    resumed = train(drawn.recipe, tmp_path / "run", overrides, engine=engine, jobs=1)
    uninterrupted = train(
        drawn.recipe, tmp_path / "uninterrupted", overrides, engine=engine, jobs=1
    )
    assert get_scores_and_model_hash(resumed.results) == get_scores_and_model_hash(
        uninterrupted.results
    )
    assert (resumed.directory / "report.html").exists()
    assert list(resumed.directory.rglob("*.backup-*")) == []
    assert "20_monophones_pass1" not in resumed.results["step_seconds"]


def test_a_second_run_on_one_directory_is_refused_and_changes_nothing(toy):
    before = toy.train()
    with (
        lock_output_directory(before.directory, "train"),
        pytest.raises(VsrError, match="in use by another"),
    ):
        toy.train({"hmm.states": 2})
    assert toy.train().results == before.results


@pytest.fixture
def small_disk(tmp_path):
    """A file system whose size the test can set."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield lambda kb: subprocess.run(["mount", "-o", f"remount,size={kb}k", disk], check=True)
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_named_and_the_run_resumes(toy, small_disk, engine, cli):
    command = ["train", toy.write_recipe(), "--out", toy.directory / "disk/run", "--engine", engine]
    failures = 0
    for kilobytes in range(100, 20_000, 150):
        small_disk(kilobytes)
        result = cli(*command, "--jobs", 1)
        if not result.status:
            break
        failures += 1
        assert (
            result.status == 1
            and "No space left on device" in result.err
            and "disk/run" in result.err
        )
    assert failures > 5
    results = json.loads((toy.directory / "disk/run/results.json").read_text())
    assert get_scores_and_model_hash(results) == get_scores_and_model_hash(
        toy.train(engine=engine).results
    )
