"""The stage that stops a run if the same content is in two of train, dev and test."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vsr_htk.corpus.settings import SET_NAMES
from vsr_htk.corpus.utterance import Span
from vsr_htk.features.audio import AudioFeatures
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.inputs.sources import HashedFile, Source
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.features.near_duplicates import (
    MIN_COPY_SIMILARITY,
    compare_signatures,
    compute_signature,
)
from vsr_htk.pipeline.run_state import RunContext, RunState, StageResult
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.runtime.hashing import hash_values
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import VsrError

_MAX_OVERLAP_SECONDS = 0.041  # One frame at 25 Hz, by which rounded cue times overlap.
_MAX_LISTED_LEAKS = 20
_WHOLE_FILE = Span(0, math.inf)


class Leak(NamedTuple):
    first_id: str
    second_id: str
    cause: str


def check_leaks(context: RunContext, state: RunState) -> StageResult:
    """Raise VsrError if usable utterances of different sets share their content."""
    features, dataset = state.features, context.dataset
    if features is None:  # `validate` continues after the features stage has failed.
        return StageResult(state)
    set_by_id = {each.id: name for name in SET_NAMES for each in dataset.get_usable(name)}
    sources = [features.sources[id_] for id_ in set_by_id if id_ in features.sources]
    visual_sets = {source.id: set_by_id[source.id] for source in sources if not source.audio}
    content_leaks = context.resources.cache.get_or_compute(
        "leaks",
        compute_cache_key(
            features.tracks.cache_key, visual_sets, [[x.id, x.digests] for x in sources]
        ),
        lambda: list(_compare_content(features, visual_sets, context.resources.workers)),
    )
    videos = _hash_unread_videos(context, sources) | {x.id: x.video for x in sources if x.video}
    vector_files = {source.id: source.supplied for source in sources if source.supplied}
    leaks: dict[str, Leak] = {}
    for leak in (
        *_compare_files(videos, set_by_id),
        *_compare_files(vector_files, set_by_id),
        *(Leak(*fields) for fields in content_leaks),
        *(_compare_audio(state.audio, set_by_id) if state.audio else ()),
    ):
        # Name the held-out utterance first, and only once.
        ids = sorted(leak[:2], key=lambda id_: -SET_NAMES.index(set_by_id[id_]))
        leaks.setdefault(ids[0], Leak(ids[0], ids[1], leak.cause))
    if leaks:
        raise VsrError(_format_leaks([leaks[id_] for id_ in set_by_id if id_ in leaks], set_by_id))
    return StageResult(state)


def _hash_unread_videos(context: RunContext, sources: list[Source]) -> dict[str, HashedFile]:
    """Return the video files that a manifest names beside the supplied vectors that it uses."""
    utterances = [
        utterance
        for utterance in (context.dataset.utterances[x.id] for x in sources if x.video is None)
        if os.access(utterance.video, os.R_OK)
        and utterance.video.is_file()
        and utterance.video.stat().st_size
    ]
    digests = context.resources.cache.hash_files({utterance.video for utterance in utterances})
    return {x.id: HashedFile(x.video, digests[x.video], x.span) for x in utterances}


def _compare_files(files: Mapping[str, HashedFile], set_by_id: Mapping[str, str]) -> Iterator[Leak]:
    """Yield the utterances of different sets whose spans of identical files overlap."""
    spans_by_digest = defaultdict(list)
    for id_, file in files.items():
        spans_by_digest[file.digest].append((file.span or _WHOLE_FILE, id_))
    for spans in spans_by_digest.values():
        open_spans: list[tuple[Span, str]] = []
        for span, id_ in sorted(spans):
            open_spans = [x for x in open_spans if x[0].end > span.start + _MAX_OVERLAP_SECONDS]
            for other_span, other_id in open_spans:
                if set_by_id[id_] != set_by_id[other_id]:
                    path, other_path = files[id_].path, files[other_id].path
                    cause = f"both use {path}"
                    if path != other_path:
                        cause = f"{path} is identical to {other_path}"
                    if (end := min(span.end, other_span.end)) < math.inf:
                        cause += f", and their spans overlap from {span.start:g} to {end:g} s"
                    yield Leak(id_, other_id, cause)
            open_spans.append((span, id_))


def _compare_audio(audio: AudioFeatures, set_by_id: Mapping[str, str]) -> Iterator[Leak]:
    """Yield the utterances of different sets that share an audio file's span or its samples."""
    files = {id_: source.file for id_, source in audio.sources.items() if id_ in set_by_id}
    yield from _compare_files(files, set_by_id)
    first_id_by_digest: dict[str, str] = {}
    for id_ in files:
        first_id = first_id_by_digest.setdefault(audio.sample_digests[id_], id_)
        if set_by_id[first_id] != set_by_id[id_]:
            yield Leak(id_, first_id, "their audio samples are identical")


def _compare_content(
    features: VisualFeatures, set_by_id: Mapping[str, str], workers: Workers
) -> Iterator[Leak]:
    """Yield the utterances of different sets whose decoded frames or vectors match."""
    sources = [features.sources[id_] for id_ in set_by_id]
    summarise = partial(_summarise_content, features.tracks)
    summaries = workers.map(summarise, sources, "Comparing the sets")
    first_id_by_digest: dict[tuple[str, str], str] = {}
    signatures: dict[str, dict[str, np.ndarray]] = {name: {} for name in SET_NAMES}
    for (id_, name), (digests, signature) in zip(set_by_id.items(), summaries, strict=True):
        for content, digest in digests.items():
            first_id = first_id_by_digest.setdefault((content, digest), id_)
            if set_by_id[first_id] != name:
                yield Leak(id_, first_id, f"their {content} are identical")
        if signature is not None:
            signatures[name][id_] = signature
    for references, queries in combinations(signatures.values(), 2):
        for ids, similarity in sorted(compare_signatures(queries, references).items()):
            if similarity >= MIN_COPY_SIMILARITY:
                cause = (
                    f"one is a re-encoded or cut copy of the other (similarity {similarity:.2f})"
                )
                yield Leak(*ids, cause)


def _summarise_content(
    tracks: MouthTrackCache, source: Source
) -> tuple[dict[str, str], np.ndarray | None]:
    """Return the digests of a source's decoded content by kind, and its video's signature."""
    track, supplied = tracks.load_inputs(source)
    digests = {"supplied vectors": hash_values(supplied.vectors)} if supplied else {}
    if source.video is None:
        return digests, None
    return digests | {"decoded frames": hash_values(track.rois)}, compute_signature(track)


def _format_leaks(leaks: list[Leak], set_by_id: Mapping[str, str]) -> str:
    lines = [
        f"The same content is in two sets, which would inflate the scores, for {len(leaks)} "
        f"utterance{'s' * (len(leaks) > 1)}. Remove the duplicates, or put each pair in one set:",
        *(
            f"{first} ({set_by_id[first]}) and {second} ({set_by_id[second]}): {cause}"
            for first, second, cause in leaks[:_MAX_LISTED_LEAKS]
        ),
    ]
    if len(leaks) > _MAX_LISTED_LEAKS:
        other_ids = ", ".join(leak.first_id for leak in leaks[_MAX_LISTED_LEAKS:])
        lines.append(f"and likewise {other_ids}")
    return "\n  ".join(lines)
