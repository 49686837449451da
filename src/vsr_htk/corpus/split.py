"""Split a corpus into train, dev and test sets."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from vsr_htk.corpus.id_lists import IdSelection, NameIndex, matches_wildcard, read_id_list
from vsr_htk.corpus.pretraining import find_pretraining_overlap
from vsr_htk.corpus.settings import SET_NAMES, SplitSettings
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.messages import format_truncated_list, raise_errors

Split = dict[str, list[str]]
"""The utterance ids of each set, in corpus order."""
_IdSets = dict[str, set[str]]


def split_corpus(corpus: Corpus, settings: SplitSettings) -> Split:
    """Return the split, or raise all its errors. Unusable utterances are assigned to sets too."""
    split, errors = scan_split(corpus, settings)
    raise_errors(errors)
    return split


def scan_split(corpus: Corpus, settings: SplitSettings) -> tuple[Split, list[str]]:
    """Return the split and its errors. With errors, the split may be incomplete."""
    errors: list[str] = []
    id_sets = _resolve_listed_sets(corpus, settings, errors)
    if settings.folds:
        dev_ids = id_sets.get("dev", set())
        id_sets["test"] = _select_fold(corpus, settings, settings.folds, dev_ids, errors)
    errors += _find_overlap_errors(id_sets)
    id_sets |= _sample_fractional_sets(corpus, settings, id_sets)
    if settings.resubstitution:
        id_sets["test"] = _filter_testable_ids(id_sets["train"], settings)
    split = {
        name: [id_ for id_ in corpus.speaker_by_id if id_ in id_sets[name]] for name in SET_NAMES
    }
    return split, errors or _find_empty_set_errors(corpus, settings, split)


def _resolve_listed_sets(corpus: Corpus, settings: SplitSettings, errors: list[str]) -> _IdSets:
    """Return the sets that are given as a file or a list, and append their errors to `errors`."""
    index = NameIndex(corpus.speaker_by_id, corpus.video_by_id)
    id_sets = {}
    for name in SET_NAMES:
        value = getattr(settings, name)
        if isinstance(value, Path):
            selection, location = _resolve_id_file(value, index), f"split.{name} ({value})"
        elif isinstance(value, tuple):
            selection, location = index.resolve_names(value), f"split.{name}"
        else:
            continue
        errors += [f"{location}: {error}" for error in selection.errors]
        implicit_ids = selection.implicit_ids
        if name == "test":
            implicit_ids = _filter_testable_ids(implicit_ids, settings)
        id_sets[name] = selection.explicit_ids | implicit_ids
    return id_sets


def _resolve_id_file(path: Path, index: NameIndex) -> IdSelection:
    try:
        return index.resolve_names(read_id_list(path, index.is_known))
    except InputError as error:
        hint = f"; to name a speaker, write [{path.name}]" if index.find_speakers(path.name) else ""
        location = f"line {error.line}: " if error.line else ""
        return IdSelection(errors=[location + error.cause + hint])


def _filter_testable_ids(ids: Iterable[str], settings: SplitSettings) -> set[str]:
    """Return the `ids` that match no pattern of `settings.exclude_from_test`."""
    patterns = settings.exclude_from_test
    return {id_ for id_ in ids if not any(matches_wildcard(id_, pattern) for pattern in patterns)}


def _select_fold(
    corpus: Corpus, settings: SplitSettings, fold_count: int, dev_ids: set[str], errors: list[str]
) -> set[str]:
    """Return the test ids of fold number `settings.fold`."""
    speakers = {speaker for id_, speaker in corpus.speaker_by_id.items() if id_ not in dev_ids}
    if len(speakers) < fold_count:
        errors.append(f"split.folds={fold_count} exceeds the number of speakers, {len(speakers)}")
    # Round-robin assignment of speakers sorted by gender stratifies the folds by gender.
    order = sorted(
        speakers,
        key=lambda speaker: (
            corpus.genders.get(speaker, ""),
            _hash_uniform(settings.seed, speaker),
        ),
    )
    test_speakers = set(order[settings.fold - 1 :: fold_count])
    ids = (id_ for id_, speaker in corpus.speaker_by_id.items() if speaker in test_speakers)
    return _filter_testable_ids(ids, settings) - dev_ids


def _find_overlap_errors(id_sets: _IdSets) -> list[str]:
    return [
        f"split.{first} and split.{second} share {len(overlap)} "
        f"utterance{'s' * (len(overlap) > 1)}: {format_truncated_list(sorted(overlap))}"
        for first, second in (("train", "dev"), ("train", "test"), ("dev", "test"))
        if (overlap := id_sets.get(first, set()) & id_sets.get(second, set()))
    ]


def _sample_fractional_sets(corpus: Corpus, settings: SplitSettings, assigned: _IdSets) -> _IdSets:
    """Sample the sets that are not in `assigned` from the remaining utterances."""
    units, total_unit_count = _list_unassigned_units(corpus, settings, assigned)
    names = [name for name in ("test", "dev", "train") if name not in assigned]
    fractions = {name: getattr(settings, name) or 0.0 for name in names}
    train_takes_remainder = "train" in names and (
        settings.train is None or settings.folds is not None or sum(fractions.values()) > 1 - 1e-6
    )
    if train_takes_remainder:
        fractions["train"] = max(1 - fractions.get("dev", 0) - fractions.get("test", 0), 1e-9)
    counts = _allocate_counts(fractions, total_unit_count, len(units))
    train_speakers = {corpus.speaker_by_id[id_] for id_ in assigned.get("train", ())}
    sampled = {}
    for name in names:
        candidates = list(units)
        if name == "test":
            candidates = [unit for unit in units if _filter_testable_ids(units[unit], settings)]
        elif name == "dev":
            # A model of the listed training speakers should not be tuned on other speakers.
            seen = [
                unit for unit in units if corpus.speaker_by_id[units[unit][0]] in train_speakers
            ]
            candidates = seen or candidates
        if name != "train" and settings.avoid_pretraining_data:
            candidates = [
                unit
                for unit in candidates
                if not find_pretraining_overlap(corpus, units[unit]).utterances
            ] or candidates
        count = len(units) if name == "train" and train_takes_remainder else counts[name]
        ids = {id_ for unit in candidates[:count] for id_ in units.pop(unit)}
        sampled[name] = _filter_testable_ids(ids, settings) if name == "test" else ids
    return sampled


def _list_unassigned_units(
    corpus: Corpus, settings: SplitSettings, assigned: _IdSets
) -> tuple[dict[str, list[str]], int]:
    """Return the ids of each unassigned unit, in sampling order, and the total number of units.

    A unit is an utterance or a speaker, according to `settings.by`.
    """
    speaker_by_id = corpus.speaker_by_id
    assigned_ids = set().union(*assigned.values())
    if settings.by == "utterance":
        # What exclude_from_test removed from a held-out speaker must not be used for training.
        held_out_speakers = {speaker_by_id[id_] for id_ in assigned.get("test", ())} - {
            speaker_by_id[id_]
            for id_ in _filter_testable_ids(speaker_by_id, settings) - assigned_ids
        }
        unassigned_ids = [
            id_
            for id_, speaker in speaker_by_id.items()
            if id_ not in assigned_ids and speaker not in held_out_speakers
        ]
        order = _shuffle_stratified(unassigned_ids, speaker_by_id.__getitem__, settings.seed)
        return {id_: [id_] for id_ in order}, len(speaker_by_id)
    ids_by_speaker = defaultdict(list)
    for id_, speaker in speaker_by_id.items():
        ids_by_speaker[speaker].append(id_)
    order = _shuffle_stratified(
        ids_by_speaker.keys() - {speaker_by_id[id_] for id_ in assigned_ids},
        lambda speaker: corpus.genders.get(speaker, ""),
        settings.seed,
    )
    return {speaker: ids_by_speaker[speaker] for speaker in order}, len(ids_by_speaker)


def _allocate_counts(
    fractions: dict[str, float], total_count: int, available_count: int
) -> dict[str, int]:
    """Return each fraction of `total_count`, scaled down together to fit `available_count`.

    After rounding, any excess is removed from the largest set, and from dev in a tie.
    """
    size = min(total_count, available_count / (sum(fractions.values()) or 1))
    counts = {
        name: max(round(fraction * size), fraction > 0) for name, fraction in fractions.items()
    }
    while sum(counts.values()) > available_count:
        counts[max(counts, key=lambda name: (counts[name], name == "dev"))] -= 1
    return counts


def _shuffle_stratified(
    items: Iterable[str], get_group: Callable[[str], str], seed: int
) -> list[str]:
    """Shuffle `items` so that every contiguous slice contains each group in proportion."""
    groups = defaultdict(list)
    for item in sorted(items, key=lambda item: _hash_uniform(seed, item)):
        groups[get_group(item)].append(item)
    positions = []
    for group, members in groups.items():
        offset = _hash_uniform(seed, f"group {group}")
        positions += [((rank + offset) / len(members), item) for rank, item in enumerate(members)]
    return [item for _, item in sorted(positions)]


def _hash_uniform(seed: int, name: str) -> float:
    """Hash `seed` and `name` to [0, 1), identically on every machine and library version."""
    digest = hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _find_empty_set_errors(corpus: Corpus, settings: SplitSettings, split: Split) -> list[str]:
    speaker_count = len(set(corpus.speaker_by_id.values()))
    errors = []
    for name in ("train", "test"):
        if split[name]:
            continue
        if name == "test" and settings.resubstitution:
            if not split["train"]:
                continue  # The error of the training set already gives the cause.
            cause = "split.exclude_from_test matches every utterance of the training set"
        elif isinstance(getattr(settings, name), Path | tuple):
            cause = "it names no utterance"
        elif settings.by == "speaker":
            cause = (
                f"none of the corpus's {speaker_count} speakers is left for it; "
                "`split.by: utterance` lets the sets share speakers"
            )
        else:
            cause = f"none of the corpus's {len(corpus.speaker_by_id)} utterances is left for it"
        errors.append(f"split.{name} is empty: {cause}")
    return errors
