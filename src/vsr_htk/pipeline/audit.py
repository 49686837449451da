"""`vsr-htk audit`: what a recipe would do, or what a run did, with neither data nor HTK."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from vsr_htk.config.load import load_recipe
from vsr_htk.config.provenance import get_provenance_note
from vsr_htk.config.schema import Recipe
from vsr_htk.pipeline.stages import select_stages
from vsr_htk.plan.htk_setup import get_user_files
from vsr_htk.plan.steps import Step
from vsr_htk.report.audit_page import render_audit_page
from vsr_htk.storage.audit_record import Audit, read_plan_with_text, write_plan_files
from vsr_htk.storage.checksums import CHECKSUMS_FILE, verify_files
from vsr_htk.storage.output_directory import lock_output_directory
from vsr_htk.storage.outputs import BackupGuard
from vsr_htk.storage.plan_file import PLAN_FILE
from vsr_htk.storage.recipe_origin import list_inputs, record_origin
from vsr_htk.storage.run_files import AUDIT_FILE, HTK_DIRECTORY, WORK_DIRECTORIES
from vsr_htk.utils.files import write_atomic

_UNUSED = "(not used)"


class SettingDifference(NamedTuple):
    key: str
    value: Any
    reference_value: Any
    reference_source: str | None


def audit(source: str | Path, overrides: dict[str, Any] | None = None) -> Audit:
    """Audit a recipe, or the steps that ran if `source` is a run and nothing is overridden."""
    recipe, run_directory = load_recipe(source, overrides), Path(source)
    if overrides or not (run_directory / HTK_DIRECTORY / PLAN_FILE).is_file():
        return Audit(recipe, preview_plans(recipe))
    plans, notes = {}, []
    used_directories = {stage.directory for stage in select_stages(recipe)}
    for name in (name for name in WORK_DIRECTORIES if name in used_directories):
        if (run_directory / name / PLAN_FILE).is_file():
            plans[name] = read_plan_with_text(run_directory / name)
        else:
            plans[name] = preview_plans(recipe)[name]
            notes.append(
                f"The run has no {name}/ directory, as when that stage's result comes from a "
                "shared cache. Its steps are shown without data."
            )
    if not (run_directory / CHECKSUMS_FILE).is_file():
        notes.append(f"The run has no {CHECKSUMS_FILE}, so only its steps' files are checked.")
    return Audit(recipe, plans, verify_files(run_directory), tuple(notes))


def preview_plans(recipe: Recipe) -> dict[str, list[Step]]:
    """Return the steps of each work directory, without the text that only data can fill."""
    plans: dict[str, list[Step]] = {}
    for stage in select_stages(recipe):
        if stage.preview and stage.directory:
            plans.setdefault(stage.directory, []).extend(stage.preview(recipe))
    return plans


def write_audit_directory(result: Audit, directory: Path, source: str | Path | None = None) -> None:
    """Write the plans' files and audit.html. `source` is the recipe or run that was audited."""
    inputs = list_inputs(source, result.recipe) if source else ()
    with lock_output_directory(directory, "audit"):
        if source:
            record_origin(source, directory)
        guard = BackupGuard(directory, "audit", inputs)
        with guard.stage_files(remove_stale=True) as staging_directory:
            write_plan_files(result, staging_directory)
            write_atomic(staging_directory / AUDIT_FILE, render_audit_page(result))


def write_run_audit(run_directory: Path) -> None:
    write_atomic(run_directory / AUDIT_FILE, render_audit_page(audit(run_directory)))


def diff_recipes(recipe: Recipe, reference: Recipe) -> list[SettingDifference]:
    settings, reference_settings = recipe.get_used_settings(), reference.get_used_settings()
    differences = (
        SettingDifference(
            key,
            settings.get(key, _UNUSED),
            reference_settings.get(key, _UNUSED),
            get_provenance_note(key, reference.provenance) if key in reference_settings else None,
        )
        for key in reference_settings | settings
    )
    return [each for each in differences if each.value != each.reference_value]


def diff_audit(result: Audit, reference_source: str | Path) -> list[SettingDifference]:
    """Compare settings, and the content of the user's HTK files: for a run, as they were used."""
    reference = load_recipe(reference_source)
    differences = diff_recipes(result.recipe, reference)
    files, reference_files = get_user_files(result.plans[HTK_DIRECTORY]), {}
    if reference.htk.templates or reference.htk.scripts or reference.hmm.tying.questions:
        reference_files = get_user_files(audit(reference_source).plans[HTK_DIRECTORY])

    def describe_text(text: str | None) -> str:
        digest = hashlib.sha256((text or "").encode()).hexdigest()[:12]
        return _UNUSED if text is None else f"SHA-256 {digest}"

    return differences + [
        SettingDifference(
            f"file {name}",
            describe_text(files.get(name)),
            describe_text(reference_files.get(name)),
            None,
        )
        for name in sorted(files | reference_files)
        if files.get(name) != reference_files.get(name) and not name.endswith(".config")
    ]
