"""Tables of scores, and of the records in a run's results.json."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.outcome import Analysis
from vsr_htk.analysis.resubstitution import format_set_name
from vsr_htk.features.noise_settings import format_snr
from vsr_htk.report.page import Cell, Table

if TYPE_CHECKING:
    from vsr_htk.storage.results import RunResults, SnrWeight, TuningRecord

CHANCE_DEFINITION = "Chance scores each reference against the hypotheses of other utterances."
_PROVENANCE_KEYS = (
    "name",
    "evaluation",
    "engine",
    "units",
    "model",
    "training_data_used",
    "chosen",
    "audio",
    "seconds",
    "versions",
    "checksums",
)
_HEADINGS = {"wer": "Error rate", "snr": "SNR"}
_MAX_EXPANDED_SPEAKERS = 12
_MAX_EXPANDED_SKIPS = 20


def make_optional_cell(value: Cell) -> Cell:
    """Convert None to the empty cell, for a value that does not apply when it is absent."""
    return "" if value is None else value


def build_score_cells(scores: Scores) -> dict[str, Cell]:
    counts = scores.counts
    return {
        "Utterances": make_optional_cell(scores.utterances),
        "N": counts.N,
        "H": counts.H,
        "S": counts.S,
        "D": counts.D,
        "I": None if scores.accuracy is None and counts.N else counts.I,
        "Correct": scores.correct,
        "Correct 95%": make_optional_cell(scores.correct_interval),
        "Chance correct": make_optional_cell(scores.chance_correct),
        "Accuracy": scores.accuracy,
        "Accuracy 95%": make_optional_cell(scores.accuracy_interval),
        "Chance accuracy": make_optional_cell(scores.chance_accuracy),
        "Error rate": scores.wer,
        "Sentence accuracy": make_optional_cell(scores.sentence_accuracy),
    }


def build_score_table(analysis: Analysis) -> Table:
    caption = (
        "Correct is 100 H / N, accuracy is 100 (H - I) / N, and the error rate is 100 minus "
        "accuracy. Sentence accuracy is the percentage of utterances without an error. "
    )
    if analysis.utterances:
        caption += f"Intervals come from resampling utterances. {CHANCE_DEFINITION}"
    else:
        caption += "Intervals need the utterances, which this input does not have."
    rows = [{"Unit": unit, **build_score_cells(scores)} for unit, scores in analysis.scores.items()]
    return Table.from_records("scores", "All utterances", caption, rows)


def build_speaker_table(analysis: Analysis) -> Table:
    rows = [
        {"Speaker": speaker, "Unit": unit, **build_score_cells(scores)}
        for speaker, scores_by_unit in analysis.speakers.items()
        for unit, scores in scores_by_unit.items()
    ]
    is_long = len(rows) > _MAX_EXPANDED_SPEAKERS
    table = Table.from_records("speakers", "Scores per speaker", "", rows, is_long)
    return replace(table, key_column_count=2)


def build_error_table(analysis: Analysis) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "Unit": unit,
            "Spoken": reference or "(inserted)",
            "Recognised": hypothesis or "(deleted)",
            "Times": count,
        }
        for unit, errors in analysis.most_common_errors.items()
        for (reference, hypothesis), count in errors
    ]
    return Table.from_records(
        "commonest_errors", "Most common errors", "", rows, bool(analysis.findings)
    )


def build_training_tables(results: RunResults) -> list[Table]:
    """Return the scores of every set, the HERest iterations and the dev trials."""
    set_scores = (
        {"set": format_set_name(name, results.resubstitution), "task": task} | record.model_dump()
        for name, tasks in results.scores.items()
        for task, record in tasks.items()
    )
    iterations = (iteration.model_dump() for iteration in results.training)
    trials = (
        {"task": trial.task} | trial.model_dump() | {"audio_weight": _format_weight(trial)}
        for trial in results.tuning
    )
    weights = (
        {"task": task, "snr": format_snr(row.snr), "audio_weight": _format_weight(row)}
        for task, rows in (results.audio.weights_by_snr if results.audio else {}).items()
        for row in rows
    )
    return [
        _build_record_table("sets", "Scores of every set", set_scores),
        _build_record_table("training", "Every pass", iterations),
        _build_record_table("tuning", "Every trial on dev", trials),
        _build_record_table("weights", "The best audio weight on dev, by SNR", weights, False),
    ]


def _format_weight(record: SnrWeight | TuningRecord) -> str:
    return "" if record.audio_weight is None else f"{record.audio_weight:g}"


def build_data_tables(results: RunResults) -> list[Table]:
    """Return the utterance counts, the skipped utterances and the tracking statistics."""
    utterance_counts = (
        {"set": format_set_name(name, results.resubstitution)} | counts.model_dump()
        for name, counts in results.utterances.items()
    )
    skips = (
        skip.model_dump() | {"set": format_set_name(skip.set, results.resubstitution)}
        for skip in results.skipped
    )
    tracking = ({"speaker": speaker, **counts} for speaker, counts in results.tracking.items())
    has_many_skips = len(results.skipped) > _MAX_EXPANDED_SKIPS
    has_many_speakers = len(results.tracking) > _MAX_EXPANDED_SPEAKERS
    return [
        _build_record_table("utterances", "Utterances", utterance_counts, collapsed=False),
        _build_record_table("skipped", "Skipped utterances", skips, has_many_skips),
        _build_record_table("tracking", "Tracking per speaker", tracking, has_many_speakers),
    ]


def build_provenance_table(results: RunResults) -> Table:
    excluded = {"evaluation": {"overlap", "streams"}, "audio": {"weights_by_snr"}}
    values = results.model_dump(include=set(_PROVENANCE_KEYS), exclude=excluded)
    rows = list(_flatten_values({key: values[key] for key in _PROVENANCE_KEYS}))
    title = "Settings, versions and checksums"
    return Table("provenance", title, "", ("Item", "Value"), rows, collapsed=True)


def _build_record_table(
    name: str, title: str, records: Iterable[Mapping[str, Any]], collapsed: bool = True
) -> Table:
    """Return a table whose column names are the JSON keys of `records`, capitalised."""
    rows = [
        {
            _HEADINGS.get(key) or key.replace("_", " ").capitalize(): value
            for key, value in record.items()
        }
        for record in records
    ]
    return Table.from_records(name, title, "", rows, collapsed)


def _flatten_values(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted key and the text of each value that is not None."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten_values(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, " ".join(map(str, value)) if isinstance(value, list) else str(value)
