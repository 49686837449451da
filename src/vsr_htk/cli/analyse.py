"""`vsr-htk analyse`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vsr_htk.analysis.settings import AnalysisSettings, Thresholds

_SOURCE_HELP = (
    "A run or evaluation directory, the output of HResults or sclite, a confusion CSV, references "
    "(text, MLF, label files, trn, stm or ctm), or a published matrix: ramage2013, "
    "cappelletta2012_jeffers or cappelletta2012_neti."
)
_MAP_HELP = "A viseme map, by name or file. May be repeated; the first orders the figures."


def analyse(
    source: Annotated[str, Argument(help=_SOURCE_HELP)],
    hypothesis: Annotated[
        Path | None, Argument(help="The hypothesis file, if SOURCE is its reference file.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The output directory for the page, tables and figures.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every number as JSON.")] = False,
    maps: Annotated[list[str] | None, Option("--map", help=_MAP_HELP)] = None,
    against: Annotated[
        Path | None, Option(help="Compare with this run or hypothesis file.")
    ] = None,
    split: Annotated[str | None, Option(help="The set of a run to analyse, if not test.")] = None,
    labels: Annotated[
        Path | None, Option(help="HResults' label list, to restore truncated labels.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(help="A label of the two files to exclude from scoring.")
    ] = None,
    pdf: Annotated[bool, Option("--pdf", help="Also write the figures as PDF.")] = False,
    shuffles: Annotated[
        int,
        Option(min=100, max=20_000, help="The number of draws per chance level and interval."),
    ] = AnalysisSettings.shuffles,
    seed: Annotated[int, Option(min=0, help="The random seed.")] = AnalysisSettings.seed,
    c1: Annotated[
        float,
        Option(min=0, max=100, help="Minimum percentage of a class's inputs recognised inside it."),
    ] = Thresholds.within,
    c2: Annotated[
        float, Option(min=0, help="Minimum confoundedness of a pair in a class.")
    ] = Thresholds.confoundedness,
    c3: Annotated[
        float,
        Option(min=0, max=100, help="Upper bound on the directionality of a pair in a class."),
    ] = Thresholds.directionality,
) -> None:
    """Test whether visemes exist in a run, a confusion matrix or a pair of transcripts."""
    from vsr_htk.cli.display import stderr_console, stdout_console
    from vsr_htk.pipeline import analyse as api
    from vsr_htk.report import terminal
    from vsr_htk.utils.errors import UsageError

    if pdf and not out:
        raise UsageError("--pdf needs --out, the output directory of the figures")
    if _is_sweep_directory(Path(source)):
        if not out or as_json:
            raise UsageError(
                f"{source} is a sweep: analyse one of its cells, or export it with --out"
            )
        from vsr_htk.report.export import export_sweep

        stderr_console.print(f"Report: {export_sweep(Path(source), out, pdf)}")
        return
    analysis = api.analyse(
        source,
        hypothesis,
        maps=maps or (),
        against=against,
        split=split,
        labels=labels,
        ignore=ignore or (),
        settings=AnalysisSettings(shuffles, seed, Thresholds(c1, c2, c3)),
    )
    last_message = "Add --out DIR for the page, tables and figures."
    if out:
        from vsr_htk.report.export import write_report

        last_message = f"Report: {write_report(analysis, out, pdf)}"
    if as_json:
        from vsr_htk.report import json_view

        print(json.dumps(json_view.serialise_analysis(analysis), allow_nan=False))
    else:
        terminal.print_analysis_summary(analysis, stdout_console)
        stderr_console.print(last_message)


def _is_sweep_directory(path: Path) -> bool:
    if not path.is_dir():
        return False
    from vsr_htk.storage.sweep_index import SWEEP_INDEX_FILE  # loads pydantic

    return (path / SWEEP_INDEX_FILE).is_file()
