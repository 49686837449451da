"""The subprocess engine and engine selection, tested without HTK.

The executables here are test doubles: shell scripts that have the names of HTK's tools. They
exercise this project's process handling, and say nothing about how HTK behaves.
"""

import hashlib
import os
import pickle
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from vsr_htk.engine.protocol import TOOLS
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.engine.subprocess_engine import find_programs
from vsr_htk.utils.errors import UsageError, VsrError

TIMEOUT_SECONDS = 60
# The FIFO reaches end of file only when both the double and its own child have exited.
BLOCKING_SCRIPT = "exec 3> fifo; /bin/sleep 120 & echo started >&3; wait"


def write_test_double(directory, tool, script=""):
    directory.mkdir(exist_ok=True)
    (directory / tool).write_text(f"#!/bin/sh\n# Test double for {tool}, not HTK.\n{script}\n")
    (directory / tool).chmod(0o755)


def run_hvite(directory, *arguments):
    with SelectedEngine("htk") as engine:
        engine.run(["HVite", *arguments], directory, directory / "log")
    return (directory / "log").read_text()


def open_fifo(directory):
    """Create the FIFO of `BLOCKING_SCRIPT`, and open its read end without waiting for a writer."""
    os.mkfifo(directory / "fifo")
    return os.fdopen(os.open(directory / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)


def read_with_timeout(fifo):
    """Return the next bytes of `fifo`, which are empty once every writer has exited."""
    assert select.select([fifo], [], [], TIMEOUT_SECONDS)[0], "timed out"
    return fifo.read(100)


@pytest.fixture
def doubles(tmp_path, monkeypatch):
    """The HTK_BIN directory, with a double for every tool. PATH is `tmp_path / "path"`."""
    directory = tmp_path / "test_doubles"
    for tool in TOOLS:
        write_test_double(directory, tool)
    monkeypatch.setenv("HTK_BIN", str(directory))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    return directory


def test_htk_bin_takes_precedence_and_path_supplies_the_rest(doubles, tmp_path):
    for tool in ("HERest", "HVite"):
        write_test_double(tmp_path / "path", tool)
    (doubles / "HVite").unlink()
    expected = {tool: doubles / tool for tool in TOOLS} | {"HVite": tmp_path / "path/HVite"}
    assert find_programs() == expected


def test_relative_htk_bin_works_from_another_working_directory(doubles, tmp_path, monkeypatch):
    write_test_double(doubles, "HVite", "echo started")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HTK_BIN", doubles.name)
    (step_directory := tmp_path / "step").mkdir()
    assert run_hvite(step_directory) == "started\n"


def test_auto_selects_a_complete_installation(doubles):
    engine = SelectedEngine("auto")
    assert (engine.name, engine.describe()) == ("htk", f"htk ({doubles})")


def test_incomplete_installation_names_the_missing_tools(doubles):
    (doubles / "HParse").unlink()
    (doubles / "HResults").chmod(0o644)
    assert (
        SelectedEngine("auto").describe()
        == "builtin (HTK is incomplete: HParse, HResults not found)"
    )
    with pytest.raises(VsrError, match="Cannot find HParse, HResults") as raised:
        SelectedEngine("htk")
    assert str(doubles) in str(raised.value)


def test_auto_without_htk_selects_builtin_and_gives_the_reason(doubles, tmp_path, monkeypatch):
    monkeypatch.setenv("HTK_BIN", str(tmp_path))
    assert (
        SelectedEngine("auto").describe()
        == f"builtin (no HTK in HTK_BIN ({tmp_path}) or on the path)"
    )
    monkeypatch.delenv("HTK_BIN")
    assert SelectedEngine("auto").describe() == "builtin (no HTK was found)"
    assert SelectedEngine("builtin").describe() == "builtin"


def test_unknown_engine_name_is_a_usage_error():
    with pytest.raises(UsageError, match=r"'kaldi'.*auto, htk, builtin"):
        SelectedEngine("kaldi")


@pytest.mark.parametrize("name", ["htk", "builtin"])
def test_unpickling_reuses_one_engine_per_process(doubles, name):
    code = (
        "import pickle, sys; data = sys.stdin.buffer.read(); engine = pickle.loads(data);"
        "print(engine.name, engine is pickle.loads(data))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(SelectedEngine(name))
    )
    assert output.decode().split() == [name, "True"]


def test_log_has_stdout_then_stderr_and_arguments_are_not_expanded(doubles, tmp_path):
    write_test_double(doubles, "HVite", 'echo WARNING >&2; pwd; printf "%s\\n" "$@"; /bin/cat')
    (tmp_path / "log").write_text("log of an earlier run\n")
    log = run_hvite(tmp_path, "*", "two words")
    assert log.splitlines() == [str(tmp_path), "*", "two words", "WARNING"]


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("echo ' ERROR [+7321] first' >&2; exit 153", "no model (HTK error +7321: first)"),
        ("echo ' ERROR [+7168] first' >&2; exit 0", "HTK error +7168: first"),
        ("echo 'ERROR [+1] first\nERROR [+7321] second' >&2; exit 1", "HTK error +1: first"),
        ("printf 'invalid \\377 byte' >&2; exit 1", "invalid \N{REPLACEMENT CHARACTER} byte"),
        ("exit 3", "exited with status 3 and no message"),
        ("kill -TERM $$", "terminated by signal 15"),
    ],
    ids=["known_error", "status_zero", "two_errors", "invalid_utf8", "no_message", "signal"],
)
def test_failure_reports_cause_command_and_log(doubles, tmp_path, script, expected_message):
    write_test_double(doubles, "HVite", f"echo partial output; {script}")
    with pytest.raises(VsrError, match="HVite failed") as raised:
        run_hvite(tmp_path, "-l", "*")
    message = str(raised.value)
    assert expected_message in message
    assert "HVite -l '*'" in message and str(tmp_path / "log") in message
    assert (tmp_path / "log").read_bytes().startswith(b"partial output\n")


def test_program_with_a_missing_interpreter_cannot_be_started(doubles, tmp_path):
    for tool in ("HVite", "HERest"):
        (doubles / tool).write_text(f"#!{tmp_path}/missing\n")
    with pytest.raises(VsrError, match=r"HVite cannot be started.*32-bit"):
        run_hvite(tmp_path)
    with pytest.raises(VsrError, match="HERest cannot be started"):
        SelectedEngine("htk").get_versions()


def test_only_hconfig_is_removed_from_the_environment(doubles, tmp_path, monkeypatch):
    write_test_double(doubles, "HVite", 'echo "${HCONFIG-unset} $OTHER_VARIABLE"')
    monkeypatch.setenv("HCONFIG", "user.config")
    monkeypatch.setenv("OTHER_VARIABLE", "kept")
    assert run_hvite(tmp_path) == "unset kept\n"


@pytest.mark.parametrize(
    ("output", "expected_version"),
    [("Module Version\n\nHShell 1.0\nHERest 9.9.9 TEST", "9.9.9"), ("usage", "unknown")],
)
def test_version_is_read_from_the_herest_row(doubles, output, expected_version):
    write_test_double(doubles, "HERest", f"[ \"$1\" = -V ] && echo '{output}'")
    assert SelectedEngine("htk").get_versions() == {"htk": expected_version}


def test_checksums_are_the_sha256_of_each_executable(doubles):
    expected = {tool: hashlib.sha256((doubles / tool).read_bytes()).hexdigest() for tool in TOOLS}
    assert SelectedEngine("htk").checksums == expected


def test_leaving_the_context_kills_running_commands_and_allows_reuse(doubles, tmp_path):
    write_test_double(doubles, "HERest", BLOCKING_SCRIPT)
    with open_fifo(tmp_path) as fifo, ThreadPoolExecutor(1) as executor:
        with SelectedEngine("htk") as engine:
            future = executor.submit(engine.run, ["HERest"], tmp_path, tmp_path / "log")
            assert read_with_timeout(fifo) == b"started\n"
        assert read_with_timeout(fifo) == b""
        with pytest.raises(VsrError, match="terminated by signal 9"):
            future.result()
    with engine:
        engine.run(["HVite"], tmp_path, tmp_path / "log")


def test_no_command_outlives_a_killed_parent_process(doubles, tmp_path):
    write_test_double(doubles, "HERest", BLOCKING_SCRIPT)
    code = (
        "import sys; from pathlib import Path; from vsr_htk.engine import subprocess_engine;"
        "subprocess_engine.HtkEngine().run(['HERest'], Path(sys.argv[1]), Path(sys.argv[2]))"
    )
    argv = [sys.executable, "-c", code, tmp_path, tmp_path / "log"]
    with open_fifo(tmp_path) as fifo, subprocess.Popen(argv) as parent:
        assert read_with_timeout(fifo) == b"started\n"
        parent.kill()
        assert read_with_timeout(fifo) == b""
