"""Read each kind of input of `analyse` as a `Source`.

`storage.results` is imported only to read a directory, because it loads pydantic, which the
analysis of a matrix or of transcripts does not need.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.confusion import Confusion, list_labels
from vsr_htk.analysis.file_scoring import score_transcriptions
from vsr_htk.analysis.hresults_reports import read_hresults_report
from vsr_htk.analysis.label_files import LABEL_SUFFIXES
from vsr_htk.analysis.label_matching import has_case_contrast
from vsr_htk.analysis.matrix_files import read_confusion_csv
from vsr_htk.analysis.nist_files import detect_nist_format
from vsr_htk.analysis.outcome import RunRecord, Unit
from vsr_htk.analysis.published.matrices import MATRICES
from vsr_htk.analysis.resubstitution import RESUBSTITUTION_LABEL, format_set_name
from vsr_htk.analysis.sclite_reports import parse_sclite_report
from vsr_htk.analysis.scorer_report import ScorerReport
from vsr_htk.analysis.transcript_files import score_files
from vsr_htk.htk.scoring import Score
from vsr_htk.lang.phones import is_arpabet
from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.lang.viseme_map import SILENCES, VisemeMap
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.files import read_text
from vsr_htk.utils.tables import read_table

_MAX_OVERLAYS = 24
# The published maps apply if at least this fraction of the labels are phonemes that they list.
_MIN_PHONEME_FRACTION = 0.75


@dataclass(frozen=True)
class Source:
    """Either aligned utterances by unit, or only a confusion matrix or the totals of `unit`."""

    title: str
    description: str
    unit: Unit
    utterances: dict[Unit, Score] = field(default_factory=dict)
    matrix: Confusion | None = None
    speakers: dict[str, str] = field(default_factory=dict)
    """The speaker of each utterance id."""
    maps: tuple[VisemeMap, ...] = ()
    run: RunRecord | None = None
    split: str = ""
    resubstitution: bool = False
    totals: Scores | None = None
    """The scores that a scoring program printed, as are those of `speaker_totals`."""
    speaker_totals: dict[str, Scores] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_source(
    name: str | Path, split: str | None = None, label_list: Path | None = None
) -> Source:
    """Read a run directory, a published matrix by name, a scorer's report or a confusion CSV."""
    path = Path(name)
    if path.is_dir() and _is_finished_run(path):
        return read_run(path, split)
    if isinstance(name, str) and name in MATRICES and not path.is_file():
        published = MATRICES[name]
        matrix = read_confusion_csv(published.file)
        return Source(name, published.citation, published.unit, matrix=matrix)
    if path.is_dir():
        raise InputError(path, "is not a finished run: it has no results.json")
    if not path.exists():
        raise UsageError(f"{name} is not a run, a file or one of {', '.join(MATRICES)}")
    if report := read_hresults_report(path, label_list):
        return _convert_report(report, path)
    text = read_text(path)
    if report := parse_sclite_report(text, path):
        return _convert_report(report, path)
    if "#!MLF!#" in text or path.suffix.lower() in LABEL_SUFFIXES or detect_nist_format(text, path):
        raise UsageError(f"{path} contains transcripts: pass the reference and then the hypothesis")
    matrix = read_confusion_csv(path)
    return Source(
        path.name,
        f"Confusion matrix in {path.name}",
        infer_unit(matrix.labels),
        matrix=matrix,
        resubstitution=text.startswith(RESUBSTITUTION_LABEL),
    )


def _is_finished_run(directory: Path) -> bool:
    from vsr_htk.storage.results import RESULTS_FILE

    return (directory / RESULTS_FILE).is_file()


def _convert_report(report: ScorerReport, path: Path) -> Source:
    scored, matrix = report.alignments, report.matrix
    labels = list_labels(scored.confusions) if scored else matrix.labels if matrix else None
    unit = "labels" if labels is None else infer_unit(labels)
    return Source(
        path.name,
        f"{report.file_type} in {path.name}",
        unit,
        {unit: scored} if scored else {},
        matrix,
        report.speakers,
        totals=report.totals,
        speaker_totals=report.speaker_totals,
        notes=report.notes,
    )


def read_transcript_pair(reference: Path, hypothesis: Path, ignore: Collection[str] = ()) -> Source:
    """Score a hypothesis file against a reference file, without the labels in `ignore`."""
    scored, speakers, scorer, notes = score_transcriptions(reference, hypothesis, ignore)
    unit = infer_unit(list_labels(scored.confusions))
    description = f"{hypothesis.name} scored against {reference.name}, aligned as by {scorer}"
    return Source(
        hypothesis.name, description, unit, {unit: scored}, speakers=speakers, notes=tuple(notes)
    )


def has_english_phonemes(labels: Collection[str]) -> bool:
    """Return whether `labels` can be ARPAbet, in which letter case tells no two labels apart."""
    speech_labels = [label for label in labels if label.lower() not in SILENCES]
    return is_arpabet(speech_labels) and not has_case_contrast(speech_labels)


def infer_unit(labels: Collection[str]) -> Unit:
    """Return `phonemes` if the published maps list most of `labels`, and otherwise `labels`."""
    speech_labels = [label for label in labels if label.lower() not in SILENCES]
    if not has_english_phonemes(speech_labels):
        return "labels"
    maps = load_published_maps().values()
    phoneme_count = sum(
        any(viseme_map.class_of(label) for viseme_map in maps) for label in speech_labels
    )
    return "phonemes" if phoneme_count >= _MIN_PHONEME_FRACTION * len(speech_labels) else "labels"


def read_run(run_directory: Path, split: str | None = None) -> Source:
    """Read one set of a run: by default test, or the first scored set if there is no test set."""
    from vsr_htk.storage.results import read_results

    results = read_results(run_directory)
    scored_sets = [name for name, tasks in results.scores.items() if tasks]
    split = split or next((name for name in ("test", *scored_sets) if name in scored_sets), "test")
    if split not in scored_sets:
        cause = f"has no scores for {split}; it has: {', '.join(scored_sets) or 'none'}"
        raise InputError(run_directory, cause)
    unit = results.units.kind
    task_units: dict[str, Unit] = {"words": "words", "phones": unit}
    utterances = {
        task_unit: score_run_set(run_directory, split, task)
        for task, task_unit in task_units.items()
        if task in results.scores[split]
    }
    maps = []
    if results.planted and unit == "phonemes":
        classes = {name: tuple(members) for name, members in results.planted.items()}
        maps.append(VisemeMap("planted", classes, "Planted in the synthetic corpus"))
    directory_name, recipe_path = run_directory.resolve().name, run_directory / "recipe.yaml"
    recipe_text = read_text(recipe_path) if recipe_path.exists() else ""
    description = (
        f"The {format_set_name(split, results.resubstitution)} set of the run {directory_name}"
    )
    if evaluation := results.evaluation:
        description = f"The model {evaluation.model} evaluated on {evaluation.corpus}"
    return Source(
        results.name or directory_name,
        description,
        unit if unit in utterances else "words",
        utterances,
        speakers=_read_speakers(run_directory / "utterances.csv"),
        maps=tuple(maps),
        run=RunRecord(run_directory, results, recipe_text, _read_overlays(run_directory)),
        split=split,
        resubstitution=results.resubstitution,
    )


def score_run_set(run_directory: Path, split: str, task: str) -> Score:
    """Align the stored hypotheses of one set and task with their references."""
    file_name = f"{split}.{task}.txt"
    return score_files(
        run_directory / "references" / file_name, run_directory / "hypotheses" / file_name
    )


def _read_speakers(path: Path) -> dict[str, str]:
    rows = read_table(path, ["id", "speaker"]) if path.exists() else []
    return {row.values["id"]: row.values["speaker"] for row in rows}


def _read_overlays(run_directory: Path) -> dict[str, bytes]:
    """Read at most `_MAX_OVERLAYS` images, at a constant stride."""
    paths = sorted(run_directory.glob("overlays/*.jpg"))
    stride = math.ceil(len(paths) / _MAX_OVERLAYS) or 1
    return {path.stem: path.read_bytes() for path in paths[::stride]}
