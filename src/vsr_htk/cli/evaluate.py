"""`vsr-htk evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vsr_htk.cli import options

_CORPUS_HELP = "A manifest, whose rows are all scored, or a recipe, whose test set is."


def evaluate(
    model: Annotated[
        Path, Argument(help="A model file, a run directory, or `grid`, the shipped model.")
    ],
    corpus: Annotated[str, Argument(metavar="MANIFEST|RECIPE", help=_CORPUS_HELP)],
    out: Annotated[Path, Option(help="The output directory.")],
    jobs: options.JobsOption = None,
    set_: options.SetOption = None,
    cache: options.CacheOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Score a trained model on any corpus, and write the report."""
    from vsr_htk.cli.display import TerminalProgress, stdout_console
    from vsr_htk.pipeline import evaluate as pipeline
    from vsr_htk.report.run_summary import print_run_summary
    from vsr_htk.report.terminal import print_analysis_summary

    result = pipeline.evaluate(
        *(model, corpus, out, options.parse_overrides(set_)),
        jobs=jobs,
        cache=cache,
        scheduler=scheduler,
        progress=TerminalProgress(),
    )
    if result.analysis:
        print_analysis_summary(result.analysis, stdout_console, show_scores=False)
    print_run_summary(result.directory, result.results, stdout_console, show_published=False)
