"""`vsr-htk init`."""

from pathlib import Path
from typing import Annotated

import typer

from vsr_htk.corpus.readers import format_corpus_kinds


def init(
    recipe: Annotated[Path, typer.Argument(help="The recipe file to write.")] = Path("recipe.yaml"),
    corpus: Annotated[
        Path | None,
        typer.Option(
            help="Your manifest or corpus directory. Without it, an empty "
            "manifest is written beside the recipe."
        ),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(help=f"One of {format_corpus_kinds()}. Detected by default."),
    ] = None,
    templates: Annotated[
        Path | None,
        typer.Option(
            metavar="DIRECTORY",
            help="Also copy the HTK templates here, for you to edit. If the recipe exists, only "
            "they are written.",
        ),
    ] = None,
) -> None:
    """Write a commented starter recipe for your corpus."""
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.pipeline.init import copy_templates, write_starter_recipe

    if templates and recipe.exists():
        for path in copy_templates(templates):
            stdout_console.print(f"Wrote {path}")
        stdout_console.print(f"Next: set `htk.templates` in {recipe} to that directory")
        return
    for path in write_starter_recipe(recipe, corpus, kind, templates):
        stdout_console.print(f"Wrote {path}")
    stdout_console.print(f"Next: vsr-htk validate {recipe}")
