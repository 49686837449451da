"""`vsr-htk validate`."""

import typer

from vsr_htk.cli import options


def validate(
    recipe: options.RecipeArgument,
    set_: options.SetOption = None,
    jobs: options.JobsOption = None,
    cache: options.CacheOption = None,
    engine: options.EngineOption = options.EngineName.auto,
) -> None:
    """List every problem of a recipe's corpus. Exits with 1 if they would stop a run."""
    from vsr_htk.cli.display import TerminalProgress, stdout_console
    from vsr_htk.pipeline import validate as pipeline

    result = pipeline.validate(
        recipe, options.parse_overrides(set_), jobs, cache, TerminalProgress(), engine.value
    )
    stdout_console.print(
        f"Utterances: {', '.join(f'{s} {count}' for s, count in result.sets.items())}"
    )
    for id_, reason in result.unusable:
        stdout_console.print(f"Cannot be used: {id_}: {reason}")
    for id_, reason in result.unaligned.items():
        stdout_console.print(f"Usable, but with no timed labels: {id_}: {reason}")
    for id_, warning in result.video_warnings.items():
        stdout_console.print(f"Usable, with a warning: {id_}: {warning}")
    for error in result.errors:
        stdout_console.print(f"Stops the run: {error}")
    if result.errors:
        raise typer.Exit(1)
    skipped_count = len({id_ for id_, _ in result.unusable})
    stdout_console.print(
        f"A run can go ahead, skipping {skipped_count}."
        if skipped_count
        else "Every utterance can be used."
    )
