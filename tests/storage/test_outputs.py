"""`OutputGuard` replaces a command's own unedited files, and nothing else."""

import pytest

from vsr_htk.storage.outputs import JOURNAL_FILE, OutputGuard, list_files
from vsr_htk.utils.errors import UsageError
from vsr_htk.utils.files import write_atomic


def test_rerun_replaces_own_output(tmp_path):
    for text in ("first", "second"):
        OutputGuard(tmp_path, "transcribe").write_file("a/clip.txt", text)
    assert (tmp_path / "a/clip.txt").read_text() == "second"
    assert list_files(tmp_path) == [JOURNAL_FILE, "a/clip.txt"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("notes.txt", "notes.txt is not a file that `transcribe` wrote"),
        ("other.txt", "other.txt is not a file that `transcribe` wrote"),
        ("link.txt", "link.txt is not a file that `transcribe` wrote"),
        ("edited.txt", "edited.txt has changed since"),
        ("input.txt", "input.txt is an input"),
        ("notes.txt/clip.txt", "notes.txt is not a directory"),
    ],
)
def test_other_files_are_refused_and_unchanged(tmp_path, name, message):
    for own_name in ("edited.txt", "input.txt"):
        OutputGuard(tmp_path, "transcribe").write_file(own_name, "output")
    OutputGuard(tmp_path, "analyse").write_file("other.txt", "output")
    (tmp_path / "edited.txt").write_text("edit")
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "link.txt").symlink_to("notes.txt")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    guard = OutputGuard(tmp_path, "transcribe", [tmp_path / "input.txt"])
    with pytest.raises(UsageError, match=message):
        guard.check_names([name])
    with pytest.raises(UsageError, match=message):
        guard.write_file(name, "new")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_only_unedited_stale_files_are_removed(tmp_path):
    for name in ("tables/stale.csv", "edited.csv"):
        OutputGuard(tmp_path, "analyse").write_file(name, "output")
    (tmp_path / "edited.csv").write_text("edit")
    with OutputGuard(tmp_path, "analyse").stage_files(remove_stale=True) as staging_directory:
        write_atomic(staging_directory / "new.csv", "output")
    assert {path.name for path in tmp_path.iterdir()} == {JOURNAL_FILE, "edited.csv", "new.csv"}


def test_failure_keeps_earlier_outputs(tmp_path):
    guard = OutputGuard(tmp_path, "analyse")
    guard.write_file("report.html", "first")
    with pytest.raises(KeyboardInterrupt), guard.stage_files() as staging_directory:
        write_atomic(staging_directory / "report.html", "second")
        raise KeyboardInterrupt
    assert (tmp_path / "report.html").read_text() == "first"
