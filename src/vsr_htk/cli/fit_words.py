"""`vsr-htk fit-words`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from vsr_htk.pipeline.fit_words import WordFitterResults

_MAP_HELP = "The viseme map to compare with, by name or file. By default, traditional (or planted)."
_RESUBSTITUTION_WARNING = (
    "The test set is the training data (resubstitution), so these scores do not estimate "
    "accuracy on unseen utterances."
)


def fit_words(
    run: Annotated[Path, Argument(help="A run with phoneme models and a dev set.")],
    viseme_map: Annotated[str | None, Option("--map", help=_MAP_HELP)] = None,
    free: Annotated[
        bool, Option("--free", help="Allow any sequence of words, though the run has a grammar.")
    ] = False,
    as_json: Annotated[
        bool, Option("--json", help="Print every number, and the fitted words, as JSON.")
    ] = False,
) -> None:
    """Fit words to a run's recognised phonemes, and compare four kinds of costs."""
    from vsr_htk.pipeline.fit_words import measure_word_fitter
    from vsr_htk.storage.formats import FORMAT_VERSION

    results = measure_word_fitter(run, viseme_map, free)
    if as_json:
        print(json.dumps({"format": FORMAT_VERSION, **asdict(results)}, allow_nan=False))
    else:
        _print_table(results)


def _print_table(results: WordFitterResults) -> None:
    from rich import box
    from rich.table import Column, Table

    from vsr_htk.cli.display import stdout_console

    def format_percentage(value: float | None, interval: tuple[float, float] | None = None) -> str:
        bounds = f" ({interval[0]:.1f} to {interval[1]:.1f})" if interval else ""
        return "undefined" if value is None else f"{value:.1f}{bounds}"

    numeric_columns = ("Word accuracy (95%)", "Behind the first (95%)")
    table = Table(
        "Costs", *(Column(name, justify="right") for name in numeric_columns), box=box.SIMPLE
    )
    for trial in results.trials:
        deficit = (
            format_percentage(trial.lead.difference, trial.lead.interval) if trial.lead else ""
        )
        accuracy = format_percentage(trial.scores.accuracy, trial.scores.accuracy_interval)
        table.add_row(trial.costs, accuracy, deficit)
    order = "in the run's grammar" if results.grammar else "in any order"
    if results.resubstitution:
        stdout_console.print(_RESUBSTITUTION_WARNING)
    stdout_console.print(
        f"Test set: {results.vocabulary} words {order}; costs from dev; "
        f"visemes of the map {results.viseme_map}."
    )
    stdout_console.print(table)
    stdout_console.print(
        f"The run's own word decoder: {format_percentage(results.decoder_accuracy)}"
    )
