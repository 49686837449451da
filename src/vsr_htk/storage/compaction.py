"""Reducing the disk space of a sweep's finished cells, without losing what run.sh needs."""

import contextlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from vsr_htk.plan.step_records import read_step_digests
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.storage.checksums import read_checksums, write_checksums
from vsr_htk.storage.outputs import BackupGuard
from vsr_htk.storage.plan_file import read_plan
from vsr_htk.storage.run_files import HTK_DIRECTORY


def prune_intermediate_models(run_directory: Path, inputs: Collection[Path]) -> None:
    """Remove the unedited models that HTK commands wrote, except those that were tested."""
    steps = read_plan(run_directory / HTK_DIRECTORY)
    kept = {file.path for step in steps for file in step.files}
    for step in steps:
        if step.name.startswith("90_test_"):
            kept.update(argument for command in step.commands for argument in command.argv)
    pruned = [
        f"{HTK_DIRECTORY}/{step.name}/hmmdefs"
        for step in steps
        if f"{step.name}/hmmdefs" not in kept
        and any(command.argv[0] in ("HERest", "HHEd") for command in step.commands)
    ]
    # The record comes first, so that an interruption leaves no file unexplained.
    checksums = read_checksums(run_directory)
    with BackupGuard(run_directory, "train").stage_files() as staging_directory:
        write_checksums(staging_directory, checksums.model_copy(update={"pruned": pruned}))
    for path in (run_directory / name for name in pruned):
        digest = (read_step_digests(path.parent) or {}).get(path.name)
        if path.is_file() and path.resolve() not in inputs and hash_file(path) == digest:
            path.unlink()


def share_parameter_files(source_run: Path, run_directory: Path) -> None:
    """Link another run's parameter files into a new run, which replaces any that differ."""
    source, target = (run / HTK_DIRECTORY / "data" for run in (source_run, run_directory))
    with contextlib.suppress(OSError):  # The run has its own, or there are no hard links.
        shutil.copytree(source, target, copy_function=os.link)


def link_parameter_files(run_directory: Path, paths_by_digest: dict[str, Path]) -> None:
    """Replace each parameter file that is in `paths_by_digest` by a hard link, and add the rest."""
    for name, digest in read_checksums(run_directory).files.items():
        path = run_directory / name
        if path.suffix != ".fea" or not path.is_file():
            continue
        if (digest in paths_by_digest and path.samefile(paths_by_digest[digest])) or (
            hash_file(path) != digest
        ):
            continue
        if (original := paths_by_digest.setdefault(digest, path)) != path:
            link = path.with_name(f".part-{path.name}")
            with contextlib.suppress(OSError):  # The file system has no hard links.
                os.link(original, link)
                link.replace(path)
