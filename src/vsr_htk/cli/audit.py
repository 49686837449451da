"""`vsr-htk audit`."""

from typing import Annotated

import typer

from vsr_htk.cli import options


def audit(
    source: Annotated[str, typer.Argument(metavar="RECIPE|RUN", help="What to audit.")],
    out: options.OutOption = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="RECIPE|RUN", help="Show only how the settings depart from these."),
    ] = None,
    set_: options.SetOption = None,
) -> None:
    """Show every setting, HTK flag and command, and write every HTK file and audit.html.

    Needs neither data nor HTK. For a run, exits with 1 if a file was edited or removed.
    """
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.pipeline import audit as pipeline
    from vsr_htk.report import audit_view
    from vsr_htk.storage.recipe_origin import select_output_directory
    from vsr_htk.storage.run_files import AUDIT_FILE

    result = pipeline.audit(source, options.parse_overrides(set_))
    is_run = result.checks is not None
    if against:
        differences = pipeline.diff_audit(result, against)
        audit_view.print_differences(differences, against, stdout_console)
    else:
        audit_view.print_audit(result, stdout_console)
    if is_run:
        audit_view.print_checks(result, stdout_console)
    # A run already holds its files.
    if out or not (against or is_run):
        directory = select_output_directory(source, result.recipe, out, "-audit")
        pipeline.write_audit_directory(result, directory, source)
        stdout_console.print(f"\nThe files are in {directory}\nPage: {directory / AUDIT_FILE}")
    if result.changed_files:
        raise typer.Exit(1)
