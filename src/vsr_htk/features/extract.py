"""The feature pipeline: find input files, track mouths, fit the front end, compute vectors."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.arrays import LIP_WEIGHTS_PREFIX, Arrays, select_by_prefix
from vsr_htk.features.feature_set import VisualFeatures, compute_visual_features
from vsr_htk.features.fit import fit_frontend
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.lip_weights import prepare_lip_weights
from vsr_htk.features.inputs.sources import Source, collect_sources
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.features.inputs.tracking_stats import (
    TrackingStats,
    collect_tracking_stats,
    collect_warnings,
    find_skip_reasons,
    sum_counts_by_speaker,
)
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.workers import Workers


def extract_features(
    utterances: Sequence[Utterance],
    train_ids: Collection[str],
    settings: FeatureSettings,
    cache: Cache,
    workers: Workers,
) -> VisualFeatures:
    """Return the concatenated `settings.sets`, fitted to `train_ids` only.

    `settings.learn` is applied afterwards, by `learn_features`.
    """
    sources, skip_reasons = collect_sources(utterances, settings.input_spec, cache)
    train_ids = set(train_ids)
    train_sources = sorted(source for source in sources if source.id in train_ids)
    lip_weights = prepare_lip_weights(settings.tracking_settings, train_sources, cache, workers)
    corpus = _track_sources(sources, skip_reasons, settings, lip_weights, cache, workers)

    if train_sources := [each for each in train_sources if each.id not in corpus.skip_reasons]:
        train_stats = [corpus.stats_by_id[source.id] for source in train_sources]
        frontend = fit_frontend(settings, corpus.tracks, train_sources, train_stats)
    else:
        frontend = Frontend(settings, 25.0, (settings.region.width, settings.region.height))
        for source in sources:
            corpus.skip_reasons.setdefault(source.id, "no training utterance is usable")
    return _compute_features(frontend, corpus, workers)


def apply_frontend(
    utterances: Sequence[Utterance], frontend: Frontend, cache: Cache, workers: Workers
) -> VisualFeatures:
    """Return the vectors of an already fitted `frontend`, with the skip rules of training."""
    sources, skip_reasons = collect_sources(utterances, frontend.settings.input_spec, cache)
    lip_weights = select_by_prefix(LIP_WEIGHTS_PREFIX, frontend.arrays)
    corpus = _track_sources(sources, skip_reasons, frontend.settings, lip_weights, cache, workers)
    return _compute_features(frontend, corpus, workers)


class _TrackedCorpus(NamedTuple):
    tracks: MouthTrackCache
    sources: list[Source]
    stats_by_id: dict[str, TrackingStats]
    skip_reasons: dict[str, str]


def _track_sources(
    sources: list[Source],
    skip_reasons: dict[str, str],
    settings: FeatureSettings,
    lip_weights: Arrays,
    cache: Cache,
    workers: Workers,
) -> _TrackedCorpus:
    supplied_spec = settings.input_spec.supplied
    tracks = MouthTrackCache(settings.tracking_settings, supplied_spec, lip_weights, cache)
    tracks.track_spans(sources, workers)
    stats_by_id = collect_tracking_stats(tracks, sources, workers)
    skip_reasons = skip_reasons | find_skip_reasons(sources, stats_by_id)
    return _TrackedCorpus(tracks, sources, stats_by_id, skip_reasons)


def _compute_features(
    frontend: Frontend, corpus: _TrackedCorpus, workers: Workers
) -> VisualFeatures:
    tracks, sources, stats_by_id, skip_reasons = corpus
    usable = {source.id: source for source in sources if source.id not in skip_reasons}
    counts = sum_counts_by_speaker(sources, stats_by_id)
    features = compute_visual_features(frontend, tracks, usable, skip_reasons, counts, workers)
    return replace(features, video_warnings=collect_warnings(usable.values(), stats_by_id))
