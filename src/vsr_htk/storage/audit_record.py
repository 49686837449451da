"""What `audit` finds out about a recipe or a run, and the audit directory."""

from dataclasses import dataclass, replace
from pathlib import Path

from vsr_htk.config.load import format_recipe
from vsr_htk.config.schema import Recipe
from vsr_htk.plan.steps import PlanFile, Step
from vsr_htk.storage.checksums import FileCheck
from vsr_htk.storage.plan_file import PLAN_FILE, read_plan, write_plan
from vsr_htk.storage.run_files import RECIPE_FILE
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import write_atomic


@dataclass(frozen=True)
class Audit:
    recipe: Recipe
    plans: dict[str, list[Step]]
    """By work directory, in the order that they run."""
    checks: list[FileCheck] | None = None
    """For a run, each file's comparison with its recorded hash."""
    notes: tuple[str, ...] = ()

    @property
    def changed_files(self) -> list[FileCheck]:
        return [check for check in self.checks or () if check.status in ("edited", "missing")]


def read_plan_with_text(work_directory: Path) -> list[Step]:
    """Return the steps that ran. A file that no longer exists has no text."""

    def add_text(file: PlanFile) -> PlanFile:
        path = work_directory / file.path
        if ".." in file.path or not path.resolve().is_relative_to(work_directory.resolve()):
            cause = f"names {file.path}, which is outside its directory"
            raise InputError(work_directory / PLAN_FILE, cause)
        # An edit in any encoding is shown, and reported by its hash.
        return file._replace(text=path.read_text("utf-8", "replace")) if path.is_file() else file

    steps = read_plan(work_directory)
    return [replace(step, files=tuple(map(add_text, step.files))) for step in steps]


def write_plan_files(audit: Audit, directory: Path) -> None:
    """Write every file of the plans. One that only data can fill becomes a description of it."""
    write_atomic(directory / RECIPE_FILE, format_recipe(audit.recipe))
    for name, steps in audit.plans.items():
        write_plan(directory / name, steps)
        for path, text, dependency in (file for step in steps for file in step.files):
            if text is None:
                path, text = f"{path}.from-data", f"Written from the data: {dependency}.\n"
            write_atomic(directory / name / path, text)
