"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class EngineName(StrEnum):
    auto = "auto"
    htk = "htk"
    builtin = "builtin"


RecipeArgument = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A recipe file, or the name of a shipped recipe.")
]
ModelArgument = Annotated[
    Path, typer.Argument(help="A model file, a run directory, or `grid`, the shipped model.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe key. May be repeated."),
]
OutOption = Annotated[
    Path | None, typer.Option(help="The output directory. By default, one under runs/.")
]
EngineOption = Annotated[
    EngineName,
    typer.Option(help="auto selects HTK if it is installed, and otherwise the built-in engine."),
]
JobsOption = Annotated[
    int | None, typer.Option(min=1, help="The number of CPU cores to use. By default, all.")
]
CacheOption = Annotated[
    Path | None,
    typer.Option(help="A cache directory to share between runs. By default, one inside --out."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers share this file system."),
]


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    """Parse the KEY=VALUE assignments of `--set` into recipe overrides."""
    from vsr_htk.config.layers import parse_assignments

    return parse_assignments(assignments or [])


def build_execution_kwargs(
    engine: EngineName, jobs: int | None, cache: Path | None, scheduler: str | None
) -> dict[str, Any]:
    """Return the execution keyword arguments of `train`, `align` and `sweep`."""
    from vsr_htk.cli.display import TerminalProgress

    return {
        "engine": engine.value,
        "jobs": jobs,
        "cache": cache,
        "scheduler": scheduler,
        "progress": TerminalProgress(),
    }
