"""The recorded SHA-256 of a run's files: each step's in its done.json, the rest in one file."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from vsr_htk.plan.parameter_files import read_parameter_digests
from vsr_htk.plan.step_records import STEP_RECORD_FILE, read_step_digests
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.storage.formats import Document, read_document
from vsr_htk.storage.plan_file import PLAN_FILE, SCRIPT_FILE, read_plan
from vsr_htk.storage.run_files import WORK_DIRECTORIES
from vsr_htk.utils.files import write_json

CHECKSUMS_FILE = "checksums.json"


class Checksums(Document):
    """Paths are relative to the run directory."""

    files: dict[str, str] = Field(default_factory=dict)
    pruned: list[str] = Field(default_factory=list)
    """Step outputs that a sweep removed to save space. run.sh writes them again."""


class FileCheck(NamedTuple):
    path: str
    status: Literal["unchanged", "edited", "missing", "pruned"]
    recorded_digest: str


def read_checksums(run_directory: Path) -> Checksums:
    """Return an empty record for a run that has no checksums.json."""
    path = run_directory / CHECKSUMS_FILE
    return read_document(path, "checksums", Checksums) if path.exists() else Checksums()


def write_checksums(run_directory: Path, checksums: Checksums) -> None:
    write_json(run_directory / CHECKSUMS_FILE, checksums.model_dump())


def list_work_files(run_directory: Path, name: str, include_steps: bool = False) -> dict[str, str]:
    """Return the digests of the plan and the parameter files of the work directory `name`."""
    work_directory = run_directory / name
    paths = (work_directory / file for file in (PLAN_FILE, SCRIPT_FILE))
    digests = {path.name: hash_file(path) for path in paths if path.is_file()}
    digests |= read_parameter_digests(work_directory)
    for record in work_directory.glob(f"*/{STEP_RECORD_FILE}") if include_steps else ():
        digests |= _list_step_digests(record.parent)
    return {f"{name}/{path}": digest for path, digest in digests.items()}


def verify_files(run_directory: Path, include_steps: bool = True) -> list[FileCheck]:
    """Compare each file of a run with its recorded hash."""
    checksums = read_checksums(run_directory)
    digests, pruned, checks = dict(checksums.files), set(checksums.pruned), []
    for name in WORK_DIRECTORIES if include_steps else ():
        is_used = f"{name}/{PLAN_FILE}" in checksums.files or not checksums.files
        if is_used and (run_directory / name / PLAN_FILE).is_file():
            for step in read_plan(run_directory / name):
                step_digests = _list_step_digests(run_directory / name / step.name)
                digests |= {f"{name}/{path}": digest for path, digest in step_digests.items()}
    for name, digest in digests.items():
        path = run_directory / name
        if path.is_file():
            is_unchanged = hash_file(path) == digest
            checks.append(FileCheck(name, "unchanged" if is_unchanged else "edited", digest))
        else:
            checks.append(FileCheck(name, "pruned" if name in pruned else "missing", digest))
    return checks


def _list_step_digests(step_directory: Path) -> dict[str, str]:
    """A step without a valid record gives the record itself, with a hash that matches nothing."""
    digests = read_step_digests(step_directory) or {STEP_RECORD_FILE: ""}
    return {f"{step_directory.name}/{name}": digest for name, digest in digests.items()}
