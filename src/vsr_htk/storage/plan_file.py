"""A whole plan on disk: run.sh for a shell, and plan.json for programs."""

from collections.abc import Sequence
from pathlib import Path

from vsr_htk.plan.executor import PlanExecutor
from vsr_htk.plan.htk_setup import render_run_script
from vsr_htk.plan.steps import Command, PlanFile, Step, StepKind
from vsr_htk.storage.formats import Document, Record, read_document
from vsr_htk.storage.outputs import BackupGuard
from vsr_htk.utils.files import write_atomic, write_json

PLAN_FILE = "plan.json"
SCRIPT_FILE = "run.sh"
PLAN_COMMAND = "plan"
"""The name under which an output directory's journal records these two files."""


class _StepRecord(Record):
    name: str
    title: str
    kind: StepKind
    files: dict[str, str | None]
    """By path, what in the file depends on the data."""
    phases: list[dict[str, tuple[str, ...]]]
    """Each phase's command lines, by log path."""
    scratch: tuple[str, ...]


class _PlanDocument(Document):
    steps: list[_StepRecord]


def write_plan(work_directory: Path, steps: Sequence[Step]) -> None:
    write_atomic(work_directory / SCRIPT_FILE, render_run_script(steps))
    (work_directory / SCRIPT_FILE).chmod(0o755)
    records = [
        _StepRecord(
            name=step.name,
            title=step.title,
            kind=step.kind,
            files={file.path: file.data_dependency for file in step.files},
            phases=[{log: argv for argv, log in phase} for phase in step.phases],
            scratch=step.temporary_files,
        )
        for step in steps
    ]
    write_json(work_directory / PLAN_FILE, _PlanDocument(steps=records).model_dump(mode="json"))


def record_executed_plan(executor: PlanExecutor) -> None:
    """Write the plan that `executor` finished, and remove the steps of earlier recipes."""
    with BackupGuard(executor.directory.parent, PLAN_COMMAND).stage_files() as staging_directory:
        write_plan(staging_directory / executor.directory.name, executor.steps)
    executor.remove_stale_steps()


def read_plan(work_directory: Path) -> list[Step]:
    """Return the steps that ran in `work_directory`, without their files' text."""
    return [
        Step(
            record.name,
            record.title,
            tuple(PlanFile(path, None, dependency) for path, dependency in record.files.items()),
            tuple(
                tuple(Command(argv, log) for log, argv in phase.items()) for phase in record.phases
            ),
            record.scratch,
            record.kind,
        )
        for record in read_document(work_directory / PLAN_FILE, "plan", _PlanDocument).steps
    ]
