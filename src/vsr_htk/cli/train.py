"""`vsr-htk train`."""

from vsr_htk.cli import options


def train(
    recipe: options.RecipeArgument,
    out: options.OutOption = None,
    engine: options.EngineOption = options.EngineName.auto,
    jobs: options.JobsOption = None,
    set_: options.SetOption = None,
    cache: options.CacheOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Go from video to models, scores and a report.

    Run it again to resume, or to redo only what a changed setting affects.
    """
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.pipeline import train as pipeline
    from vsr_htk.report.run_summary import print_run_summary

    execution = options.build_execution_kwargs(engine, jobs, cache, scheduler)
    result = pipeline.train(recipe, out, options.parse_overrides(set_), **execution)
    if result.analysis:
        from vsr_htk.report.terminal import print_analysis_summary

        print_analysis_summary(result.analysis, stdout_console, show_scores=False)
    print_run_summary(
        result.directory, result.results, stdout_console, show_published=result.analysis is None
    )
