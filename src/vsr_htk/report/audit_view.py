"""What `audit` prints."""

from collections.abc import Iterable
from typing import Any

from rich.console import Console

from vsr_htk.config.flag_sources import FlagUse, list_flag_uses
from vsr_htk.config.provenance import format_setting_value, get_provenance_note
from vsr_htk.plan.decoding import BEST_ON_DEV
from vsr_htk.plan.flat_start import SYMBOLS_PATH
from vsr_htk.storage.audit_record import Audit
from vsr_htk.storage.run_files import HTK_DIRECTORY

RESUBSTITUTION_NOTICE = (
    "Resubstitution: this experiment scores its own training data (split.resubstitution). "
    "Its scores say nothing about unseen data."
)


def list_notices(audit: Audit) -> list[str]:
    notices = [RESUBSTITUTION_NOTICE] * audit.recipe.split.resubstitution + list(audit.notes)
    commands = (c for steps in audit.plans.values() for step in steps for c in step.commands)
    if any(BEST_ON_DEV in command.line for command in commands):
        notices.append(f"{BEST_ON_DEV} depends on data: it stands for whatever scores best on dev.")
    return notices


def list_settings(audit: Audit) -> list[tuple[str, str, str | None]]:
    """Return each setting's key, value and, in a paper's recipe, source."""
    recipe = audit.recipe
    settings = recipe.get_used_settings().items()
    return [
        (key, format_setting_value(value), get_provenance_note(key, recipe.provenance))
        for key, value in settings
    ]


def list_symbols(audit: Audit) -> list[list[str]]:
    """Return the kind, spelling and HTK symbol of each word and unit that HTK cannot spell."""
    files = (file for step in audit.plans[HTK_DIRECTORY] for file in step.files)
    text = next((file.text for file in files if file.path == SYMBOLS_PATH), None) or ""
    return [fields for line in text.split("\n") if len(fields := line.split("\t")) == 3]


def list_flags(audit: Audit, directory: str) -> list[FlagUse]:
    return list_flag_uses(audit.recipe, audit.plans[directory], directory == HTK_DIRECTORY)


def summarise_checks(audit: Audit) -> str:
    statuses = [check.status for check in audit.checks or ()]
    pruned_count, changed_count = statuses.count("pruned"), len(audit.changed_files)
    file_count = len(statuses) - pruned_count
    if changed_count:
        summary = f"{changed_count} of {file_count} files do not match their recorded SHA-256."
    else:
        summary = f"All {file_count} files match their recorded SHA-256."
    if pruned_count:
        summary += f" The sweep removed {pruned_count} intermediate models, which run.sh rebuilds."
    return summary


def print_audit(audit: Audit, console: Console) -> None:
    for notice in list_notices(audit):
        console.print(notice, style="yellow")
    console.print("Settings", style="bold")
    for key, value, source in list_settings(audit):
        console.print(f"  {key} = {value}" + (f"    {source}" if source else ""))
    if symbols := list_symbols(audit):
        console.print("\nHTK symbols", style="bold")
        console.print("\n".join(f"  {kind} {name} = {symbol}" for kind, name, symbol in symbols))
    for directory, steps in audit.plans.items():
        console.print(f"\nHTK flags in {directory}/", style="bold")
        for use in list_flags(audit, directory):
            console.print(f"  {use.program} {use.flag} {use.values}    {use.source}")
        console.print(f"\nSteps in {directory}/", style="bold")
        for step in steps:
            console.print(f"{step.name}: {step.title}", style="cyan")
            for path, _, dependency in step.files:
                suffix = f"    depends on data: {dependency}" if dependency else ""
                console.print(f"  writes {path}{suffix}")
            for command in step.commands:
                console.print(f"  {command.line}")


def print_checks(audit: Audit, console: Console) -> None:
    console.print(f"\n{summarise_checks(audit)}", style="bold")
    for check in audit.changed_files:
        console.print(f"  {check.status}: {check.path}", style="red")


def print_differences(
    differences: Iterable[tuple[str, Any, Any, str | None]], reference_name: str, console: Console
) -> None:
    lines = [
        f"  {key} = {format_setting_value(value)}    there: {format_setting_value(reference_value)}"
        + (f", {source}" if source else "")
        for key, value, reference_value, source in differences
    ]
    if lines:
        console.print(f"Departures from {reference_name}", style="bold")
        console.print("\n".join(lines))
    else:
        console.print(f"No setting departs from {reference_name}.")
