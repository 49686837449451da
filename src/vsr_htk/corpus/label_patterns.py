"""Match the file name patterns of a user's MLF to utterances."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from vsr_htk.corpus.id_lists import normalise_id
from vsr_htk.corpus.utterance import Corpus, Utterance
from vsr_htk.utils.messages import format_truncated_list, raise_errors


def match_label_patterns(corpus: Corpus, patterns: Iterable[str]) -> dict[str, str]:
    """Return the id for each MLF pattern that matches a usable utterance, omitting the others.

    A pattern is `*/s1/bbaf2n.lab`, `*/s1_bbaf2n.lab`, `*/bbaf2n.lab`, or a path on any machine.
    If several patterns match one utterance, the one most similar to its video's path is kept.
    """
    utterances_by_stem: dict[str, list[Utterance]] = defaultdict(list)
    for utterance in corpus.utterances:
        for stem in _list_label_stems(utterance):
            utterances_by_stem[stem].append(utterance)
    pattern_scores_by_id: dict[str, dict[str, int]] = defaultdict(dict)
    errors = []
    for pattern in patterns:
        path = PurePosixPath(pattern.replace("\\", "/"))
        directories = [
            part for part in normalise_id(str(path.parent)).split("/") if part.strip("*")
        ]
        stem = normalise_id(path.stem)
        scores = {
            utterance.id: _score_match(utterance, stem, directories)
            for utterance in utterances_by_stem.get(stem, ())
        }
        ids = _select_best_keys(scores)
        if len(ids) > 1:
            errors.append(
                f"the label pattern {pattern} is ambiguous: it matches {format_truncated_list(ids)}"
            )
        elif ids:
            pattern_scores_by_id[ids[0]][pattern] = scores[ids[0]]
    id_by_pattern = {}
    for id_, pattern_scores in pattern_scores_by_id.items():
        if len(best_patterns := _select_best_keys(pattern_scores)) > 1:
            errors.append(
                f"{id_} matches several label patterns: {format_truncated_list(best_patterns)}"
            )
        id_by_pattern[best_patterns[0]] = id_
    raise_errors(errors)
    return id_by_pattern


def _list_label_stems(utterance: Utterance) -> set[str]:
    id_ = normalise_id(utterance.id)
    stems = {id_.replace("/", "_"), id_.rpartition("/")[2]}
    # The name of a recording does not identify one of its spans.
    return stems if utterance.span else {*stems, normalise_id(utterance.video.name)}


def _score_match(utterance: Utterance, stem: str, directories: list[str]) -> int:
    """Score a pattern whose `stem` matches `utterance` by its `directories`; 0 is no match."""
    id_ = normalise_id(utterance.id)
    video_directories = normalise_id(str(utterance.video.parent)).split("/")
    if normalise_id(utterance.speaker) in directories or id_ == "/".join([*directories[-1:], stem]):
        return 2 + len(set(directories) & set(video_directories))
    # Speakers share stems such as sa1, so a path without this speaker belongs to another one.
    return int(not directories or stem == id_.replace("/", "_"))


def _select_best_keys(scores: dict[str, int]) -> list[str]:
    max_score = max(scores.values(), default=0)
    return [key for key, score in scores.items() if score == max_score > 0]
