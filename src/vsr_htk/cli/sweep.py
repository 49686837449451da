"""`vsr-htk sweep`."""

from typing import Annotated

import typer

from vsr_htk.cli import options


def sweep(
    recipe: options.RecipeArgument,
    out: options.OutOption = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,...", help="Add or replace an axis. May be repeated."),
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Folds by speaker.")] = None,
    engine: options.EngineOption = options.EngineName.auto,
    jobs: options.JobsOption = None,
    set_: options.SetOption = None,
    cache: options.CacheOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Train every cell of a grid of settings, and compare them on one page.

    Run it again to resume. Exits with 1 if a cell failed; the others are still done.
    """
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.config.layers import parse_axes
    from vsr_htk.pipeline import sweep as pipeline
    from vsr_htk.report.sweep_summary import print_sweep_summary

    execution = options.build_execution_kwargs(engine, jobs, cache, scheduler)
    overrides, axes = options.parse_overrides(set_), parse_axes(vary or [])
    result = pipeline.sweep(recipe, out, overrides, vary=axes, folds=folds, **execution)
    print_sweep_summary(
        result.directory, result.analysis, result.results, result.errors, stdout_console
    )
    if result.errors:
        raise typer.Exit(1)
