"""Find the reference of each hypothesis."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from vsr_htk.analysis.nist_files import Channel, Segment, assign_words
from vsr_htk.analysis.transcriptions import Transcription
from vsr_htk.utils.errors import InputError


def split_into_segments(hypothesis: Transcription, reference: Transcription) -> Transcription:
    """Return the words of a ctm file under the ids of the segments of an stm file."""
    segments_by_channel: dict[Channel, list[Segment]] = defaultdict(list)
    for segment in sorted(reference.segments, key=lambda segment: segment.start):
        segments_by_channel[segment.channel].append(segment)
    labels = {}
    for channel, words in hypothesis.timed_words.items():
        if not (segments := segments_by_channel.get(channel)):
            raise InputError(
                hypothesis.path,
                f"the file and channel {' '.join(channel)!r} are not in {reference.path}, which "
                f"has {_format_examples(' '.join(each) for each in segments_by_channel)}",
            )
        for segment, assigned in zip(segments, assign_words(segments, words), strict=True):
            if not segment.is_ignored:
                labels[segment.id] = assigned
    return replace(hypothesis, labels=labels)


def match_ids(reference: Transcription, hypothesis: Transcription) -> dict[str, str]:
    """Return the reference id of each hypothesis id, or raise InputError if one has none.

    Only a reference whose id is an MLF pattern can serve several hypotheses.
    """
    if reference.format == hypothesis.format == "label file":
        return dict(zip(hypothesis.labels, reference.labels, strict=True))
    matches = _match_paths(reference, hypothesis)
    if not matches and (reference.is_htk or hypothesis.is_htk):
        # The files are in two directories, as with `HResults -L`.
        matches = _match_unique_keys(reference, hypothesis, lambda id_: id_.rpartition("/")[2])
    matches = _match_unique_keys(reference, hypothesis, str.lower) | matches
    used_ids = set()
    for id_ in hypothesis.labels:
        if id_ not in matches:
            raise InputError(
                hypothesis.path,
                f"{id_!r} has no reference in {reference.path}. {len(matches)} of its "
                f"{len(hypothesis.labels)} ids have one. Read as {reference.format}, the "
                f"references have ids such as {_format_examples(reference.labels)}; read as "
                f"{hypothesis.format}, the hypotheses have {_format_examples(hypothesis.labels)}",
            )
        if matches[id_] in used_ids and not is_pattern(reference, matches[id_]):
            cause = f"has a second hypothesis, {id_!r}, for the reference {matches[id_]!r}"
            raise InputError(hypothesis.path, cause)
        used_ids.add(matches[id_])
    return {id_: matches[id_] for id_ in hypothesis.labels}


def is_pattern(reference: Transcription, id_: str) -> bool:
    return reference.format == "MLF" and ("*" in id_ or "?" in id_)


def _match_paths(reference: Transcription, hypothesis: Transcription) -> dict[str, str]:
    """HVite names an entry by its whole path, and a reference `*/name` matches the end of it."""
    positions = {id_: position for position, id_ in enumerate(reference.labels)}
    patterns = {id_: id_.replace("[", "[[]") for id_ in positions if is_pattern(reference, id_)}
    matches = {}
    for id_ in hypothesis.labels:
        parts = id_.split("/")
        suffixes = ["/".join(parts[index:]) for index in range(len(parts))]
        candidates = [suffix for suffix in suffixes if suffix in positions][:1]
        candidates += [
            key
            for key, pattern in patterns.items()
            if any(fnmatchcase(suffix, pattern) for suffix in suffixes)
        ]
        if candidates:
            matches[id_] = min(candidates, key=positions.__getitem__)
    return matches


def _match_unique_keys(
    reference: Transcription, hypothesis: Transcription, compute_key: Callable[[str], str]
) -> dict[str, str]:
    ids_by_key = defaultdict(list)
    for id_ in reference.labels:
        ids_by_key[compute_key(id_)].append(id_)
    candidates = {id_: ids_by_key[compute_key(id_)] for id_ in hypothesis.labels}
    return {id_: ids[0] for id_, ids in candidates.items() if len(ids) == 1}


def _format_examples(ids: Iterable[str]) -> str:
    return ", ".join(map(repr, list(ids)[:2])) or "none"
