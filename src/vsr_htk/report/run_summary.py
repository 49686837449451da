"""The final terminal summaries of `train` and `evaluate`.

The analysis modules are imported on demand, so that repeating a finished `train` stays fast.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from vsr_htk.analysis.resubstitution import format_set_name
from vsr_htk.report import notices
from vsr_htk.report.console_output import print_resubstitution_notice, print_rows, print_warnings
from vsr_htk.report.page import Cell
from vsr_htk.storage.results import RunResults, SkipRecord

_MAX_LISTED_SKIPS_PER_STAGE = 3


def print_run_summary(
    run_directory: Path,
    results: Mapping[str, Any],
    console: Console,
    show_published: bool = True,
) -> None:
    """Print the summary of a run. `results` is the content of its results.json.

    Pass `show_published=False` after `print_summary`, which prints the published results too.
    """
    run = RunResults.model_validate(results)
    print_resubstitution_notice(notices.THIS_RUN if run.resubstitution else "", console)
    if show_published and run.published:
        _print_published_results(run_directory, run, console)
    print_warnings(notices.collect_training_warnings(run), console)
    print_rows(list(_build_set_rows(run)), console)
    for name, tasks in run.scores.items():
        if "words" in tasks and tasks["words"].N:
            sentence_accuracy = run.sentence_accuracy.get(name, {}).get("words")
            text = notices.format_word_scores(tasks["words"].wer, sentence_accuracy)
            text = ", ".join(filter(None, [text, notices.format_coverage(run, name)]))
            console.print(f"On {format_set_name(name, run.resubstitution)}: {text}")
    if run.synthetic:
        console.print(notices.SYNTHETIC_SCORES)
    if run.audio:
        console.print(
            Text(f"Streams: {' and '.join(run.audio.streams)}; {notices.format_audio(run)}")
        )
    if run.model:
        console.print(f"Model size: {notices.format_model_size(run.model)}")
    if usage := notices.format_training_usage(run):
        console.print(f"Training data used: {usage}")
    utterance_counts = (
        f"{format_set_name(name, run.resubstitution)} {counts.used} of {counts.given}"
        for name, counts in run.utterances.items()
    )
    console.print(f"Utterances used: {', '.join(utterance_counts)}")
    for line in _format_skips(run):
        console.print(Text(f"  {line}"))
    for note in run.notes:
        console.print(Text(f"Note: {note}"))
    console.print(Text(f"Report: {run_directory / 'report.html'}"))


def _print_published_results(run_directory: Path, run: RunResults, console: Console) -> None:
    from vsr_htk.analysis.bootstrap import summarise_scores
    from vsr_htk.analysis.published_results import PublishedResultReader
    from vsr_htk.analysis.settings import AnalysisSettings
    from vsr_htk.analysis.sources import score_run_set
    from vsr_htk.report import published_table, terminal

    reader = PublishedResultReader()
    if published := reader.read_comparable_results(run):
        split = "test" if "phones" in run.scores.get("test", {}) else "dev"
        scored = score_run_set(run_directory, split, "phones")
        section = published_table.compare_scores_with_published(
            format_set_name(split, run.resubstitution),
            summarise_scores(scored, AnalysisSettings.shuffles, AnalysisSettings.seed),
            published,
        )
        terminal.print_published_section(section, console)
    print_warnings(reader.warnings, console)


def _build_set_rows(run: RunResults) -> Iterator[dict[str, Cell]]:
    for name, tasks in run.scores.items():
        for task, record in tasks.items():
            yield {
                "set": format_set_name(name, run.resubstitution),
                "task": run.units.kind if task == "phones" else task,
                "accuracy": record.accuracy,
                "correct": record.correct,
                **record.model_dump(include=set("NHSDI")),
            }


def _format_skips(run: RunResults) -> Iterator[str]:
    """Yield a line per skipped utterance, or one line for a stage that skipped many."""
    skips_by_stage: dict[str, list[SkipRecord]] = defaultdict(list)
    for skip in run.skipped:
        skips_by_stage[skip.stage].append(skip)
    for stage, skips in skips_by_stage.items():
        set_names = [format_set_name(skip.set, run.resubstitution) for skip in skips]
        if len(skips) <= _MAX_LISTED_SKIPS_PER_STAGE:
            for skip, set_name in zip(skips, set_names, strict=True):
                yield f"Skipped {skip.id} ({set_name}): {skip.reason}"
        else:
            counts = ", ".join(f"{name} {count}" for name, count in Counter(set_names).items())
            yield f"Skipped {len(skips)} at the stage “{stage}” ({counts}); see results.json."
            yield f"  For example, {skips[0].id}: {skips[0].reason}"
