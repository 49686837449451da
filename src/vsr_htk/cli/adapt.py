"""`vsr-htk adapt`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vsr_htk.cli import options


def adapt(
    model: options.ModelArgument,
    manifest: Annotated[Path, Argument(help="A manifest of a few clips of the new speaker.")],
    out: Annotated[Path, Option(metavar="NEW_MODEL", help="The model file to write.")],
    unsupervised: Annotated[
        bool, Option("--unsupervised", help="Use the model's own hypotheses as transcripts.")
    ] = False,
    jobs: options.JobsOption = None,
) -> None:
    """Adapt a model to a new speaker or camera."""
    from vsr_htk.cli.display import TerminalProgress
    from vsr_htk.pipeline import adapt as pipeline

    result = pipeline.adapt(
        model, manifest, out, unsupervised=unsupervised, jobs=jobs, progress=TerminalProgress()
    )
    for id_, reason in result.skipped.items():
        print(f"Warning: {id_} was not used: {reason}", file=sys.stderr)
    counts = f"{len(result.used)} of {len(result.used) + len(result.skipped)} clips"
    print(f"Wrote {result.path}: adapted to {counts} by {result.method}.")
