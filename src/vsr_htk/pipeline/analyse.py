"""Analyse a run, a file or a published matrix."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from vsr_htk.analysis.bootstrap import Difference, Scores, compare_systems, summarise_scores
from vsr_htk.analysis.confusion import Confusion, list_labels
from vsr_htk.analysis.findings import DERIVED_NAMES, MAX_LABELS, Findings, study
from vsr_htk.analysis.outcome import Analysis, Unit
from vsr_htk.analysis.published_results import PublishedResultReader
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.analysis.sources import Source, has_english_phonemes, read_source, read_transcript_pair
from vsr_htk.htk.scoring import Pair, Score
from vsr_htk.lang.map_files import load_map
from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.messages import format_truncated_list

_MAX_LISTED_ERRORS = 15


def analyse(
    source: str | Path,
    hypothesis: str | Path | None = None,
    *,
    maps: Sequence[str | Path | VisemeMap] = (),
    against: str | Path | None = None,
    split: str | None = None,
    labels: Path | None = None,
    ignore: Collection[str] = (),
    settings: AnalysisSettings | None = None,
) -> Analysis:
    """Analyse a run, the output of HResults or sclite, a confusion CSV or a published matrix.

    With `hypothesis`, `source` is its reference file, and the labels in `ignore` are not scored.
    `maps` adds viseme maps, the first of which orders the figures. `against` is a second run or
    hypothesis file to compare with, `split` is a set of a run, and `labels` is HResults' label
    list.
    """
    settings = settings or AnalysisSettings()
    if ignore and hypothesis is None:
        raise UsageError("`ignore` applies only to a pair of reference and hypothesis files")

    def read_input(name: str | Path) -> Source:
        if hypothesis is None:
            return read_source(name, split, labels)
        return read_transcript_pair(Path(source), Path(name), ignore)

    primary = read_input(hypothesis or source)
    if split and not primary.run:
        raise UsageError(f"{source} is not a run, so it has no {split} set")
    scores = _compute_scores(primary, settings)
    if not any(unit_scores.counts.N for unit_scores in scores.values()):
        raise InputError(source, "has no reference labels to score")
    other = read_input(against) if against else None
    comparison = _compare_sources(primary, other, settings) if other else {}
    findings = _study_confusions(primary, _load_user_maps(maps), settings)
    published_reader = PublishedResultReader()
    published = published_reader.read_comparable_results(primary.run.results) if primary.run else ()
    return Analysis(
        primary.title,
        primary.description,
        primary.unit,
        scores,
        findings,
        most_common_errors={
            unit: _find_most_common_errors(scored) for unit, scored in primary.utterances.items()
        },
        speakers=_compute_speaker_scores(primary, settings),
        against=str(against or ""),
        comparison=comparison,
        run=primary.run,
        notes=(
            *_collect_notes(primary, findings),
            *(_collect_comparison_notes(primary, other) if other else ()),
            *published_reader.warnings,
        ),
        split=primary.split,
        resubstitution=primary.resubstitution,
        against_resubstitution=bool(other and other.resubstitution),
        published=published,
        utterances=primary.utterances,
        input_paths=tuple(
            Path(name)
            for name in (source, hypothesis, against, labels, *maps)
            if isinstance(name, str | Path)
        ),
        system_names=_name_systems(hypothesis or source, against) if against else ("", ""),
    )


def _compute_scores(source: Source, settings: AnalysisSettings) -> dict[Unit, Scores]:
    if source.totals:
        return {source.unit: source.totals}
    if matrix := source.matrix:
        accuracy = matrix.counts.accuracy if matrix.has_insertions else None
        return {source.unit: Scores(matrix.counts, matrix.counts.correct, accuracy)}
    return {
        unit: summarise_scores(scored, settings.shuffles, settings.seed)
        for unit, scored in source.utterances.items()
    }


def _load_user_maps(names: Sequence[str | Path | VisemeMap]) -> list[VisemeMap]:
    """Load the maps, and prefix `my_` to a name that another map already has."""
    maps: list[VisemeMap] = []
    published = load_published_maps()
    for name in names:
        viseme_map = name if isinstance(name, VisemeMap) else load_map(name)
        reserved_names = {*published, *DERIVED_NAMES, "planted", *(other.name for other in maps)}
        while viseme_map.name in reserved_names and viseme_map is not published.get(
            viseme_map.name
        ):
            viseme_map = replace(viseme_map, name=f"my_{viseme_map.name}")
        maps.append(viseme_map)
    return maps


def _study_confusions(
    source: Source, user_maps: list[VisemeMap], settings: AnalysisSettings
) -> Findings | None:
    scored = source.utterances.get(source.unit)
    pair_counts = scored.confusions if scored else {}
    labels = source.matrix.labels if source.matrix else list_labels(pair_counts)
    if source.unit == "words" or not 2 <= len(labels) <= MAX_LABELS:
        if user_maps:
            raise UsageError(f"a map applies to 2 to {MAX_LABELS} phonemes, not to {source.title}")
        return None
    published = load_published_maps() if _uses_published_maps(source, labels) else {}
    for viseme_map in user_maps:
        if viseme_map.name not in published:
            viseme_map.require_phonemes(labels)
    given_maps = {viseme_map.name: viseme_map for viseme_map in [*user_maps, *source.maps]}
    other_maps = [viseme_map for name, viseme_map in published.items() if name not in given_maps]
    confusion = source.matrix or Confusion.from_pairs(pair_counts)
    return study(confusion, list(given_maps.values()), other_maps, settings, scored)


def _uses_published_maps(source: Source, labels: Sequence[str]) -> bool:
    inventory = source.run.results.units.labels if source.run else ()
    return source.unit == "phonemes" and has_english_phonemes(inventory or labels)


def _find_most_common_errors(scored: Score) -> list[tuple[Pair, int]]:
    errors = {pair: count for pair, count in scored.confusions.items() if pair[0] != pair[1]}
    return Counter(errors).most_common(_MAX_LISTED_ERRORS)


def _compute_speaker_scores(
    source: Source, settings: AnalysisSettings
) -> dict[str, dict[Unit, Scores]]:
    scores: dict[str, dict[Unit, Scores]] = defaultdict(dict)
    for name, totals in source.speaker_totals.items():
        scores[name][source.unit] = totals
    for unit, scored in source.utterances.items():
        alignments_by_speaker: dict[str, dict[str, list[Pair]]] = defaultdict(dict)
        for id_, pairs in scored.alignments.items():
            if speaker := source.speakers.get(unquote(id_)) or source.speakers.get(id_):
                alignments_by_speaker[speaker][id_] = pairs
        for speaker, alignments in sorted(alignments_by_speaker.items()):
            scores[speaker][unit] = summarise_scores(
                Score(alignments), settings.shuffles, settings.seed, include_chance=False
            )
    return dict(scores)


def _compare_sources(
    first: Source, second: Source, settings: AnalysisSettings
) -> dict[Unit, list[Difference]]:
    if not (first.utterances and second.utterances):
        raise UsageError("a paired comparison needs utterances: two runs or two hypothesis files")
    # Two hypothesis files of one reference have the same unit, whichever unit was inferred.
    others = second.utterances if first.run else {first.unit: second.utterances[second.unit]}
    common_units = [unit for unit in first.utterances if unit in others]
    if not common_units:
        first_units, second_units = (" and ".join(side.utterances) for side in (first, second))
        raise UsageError(f"one run recognises {first_units} and the other {second_units}")
    return {
        unit: compare_systems(
            first.utterances[unit], others[unit], settings.shuffles, settings.seed
        )
        for unit in common_units
    }


def _name_systems(first: str | Path, second: str | Path) -> tuple[str, str]:
    """Return the shortest trailing parts of two paths that differ."""
    first_parts, second_parts = (Path(path).resolve().parts for path in (first, second))
    for count in range(1, max(len(first_parts), len(second_parts)) + 1):
        if first_parts[-count:] != second_parts[-count:]:
            return str(Path(*first_parts[-count:])), str(Path(*second_parts[-count:]))
    return first_parts[-1], f"{first_parts[-1]} (again)"


def _collect_comparison_notes(first: Source, second: Source) -> list[str]:
    """Return the notes of `second`, and one if the two have different references for an id."""
    notes = [f"{second.title}: {note}" for note in second.notes]
    for unit in first.utterances.keys() & second.utterances.keys() - {"phonemes", "visemes"}:
        references, others = (s.utterances[unit].extract_transcripts()[0] for s in (first, second))
        if ids := [id_ for id_, labels in references.items() if others.get(id_, labels) != labels]:
            notes.append(
                f"The two systems have different references for {format_truncated_list(ids)}."
            )
    return notes


def _collect_notes(source: Source, findings: Findings | None) -> list[str]:
    notes = list(source.notes)
    if not (source.matrix or source.utterances):
        return notes
    if source.matrix and not source.matrix.has_insertions:
        notes.append("The matrix gives no insertions, so accuracy is undefined.")
    if findings is None and source.unit != "words":
        notes.append(f"Confusions are studied only among 2 to {MAX_LABELS} labels.")
    elif (
        findings
        and source.unit != "visemes"
        and not _uses_published_maps(source, findings.confusion.labels)
    ):
        notes.append("The labels are not ARPAbet phonemes, so the published maps do not apply.")
    elif findings and source.unit == "phonemes":
        unlisted = " ".join(
            load_published_maps()["traditional"].find_missing_phonemes(findings.confusion.labels)
        )
        if unlisted:
            notes.append(
                f"These labels form singleton classes in a map that lacks them: {unlisted}."
            )
    return notes
