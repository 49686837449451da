"""`vsr-htk align`."""

from vsr_htk.cli import options


def align(
    recipe: options.RecipeArgument,
    out: options.OutOption = None,
    engine: options.EngineOption = options.EngineName.auto,
    jobs: options.JobsOption = None,
    set_: options.SetOption = None,
    cache: options.CacheOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Time a corpus's phonemes and words from its audio, as MLF and TextGrid."""
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.pipeline import align as pipeline

    execution = options.build_execution_kwargs(engine, jobs, cache, scheduler)
    directory, unaligned = pipeline.align(recipe, out, options.parse_overrides(set_), **execution)
    for id_, reason in unaligned.items():
        stdout_console.print(f"Not aligned: {id_}: {reason}")
    stdout_console.print(f"Alignments: {directory}")
