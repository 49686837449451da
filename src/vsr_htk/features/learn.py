"""Training the LDA or tandem transform on alignments of the training utterances."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from vsr_htk.features.arrays import (
    LDA_PREFIX,
    TANDEM_NETWORKS_PREFIX,
    TANDEM_PROJECTION_PREFIX,
    Arrays,
    add_prefix,
)
from vsr_htk.features.feature_set import VisualFeatures, compute_visual_features
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.features.transforms.interpolation import compute_frame_centres
from vsr_htk.features.transforms.projection import fit_lda
from vsr_htk.features.transforms.tandem import fit_score_projection, train_tandem_network
from vsr_htk.features.transforms.targets import TargetClasses
from vsr_htk.htk.labels import Label
from vsr_htk.nn.tandem import PRETRAINED_WEIGHTS_PATH
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.sampling import sample_evenly

Alignments = Mapping[str, Sequence[Label]]
# Rows of shape (row_count, dimension), and the time of each in seconds.
TimedRows = tuple[np.ndarray, np.ndarray]

# These limits bound the time and memory of training.
_MAX_PROJECTION_VALUES = 60_000_000
_MAX_PROJECTION_UTTERANCES = 2000
_MAX_NETWORK_PIXELS = 700_000_000


def learn_features(
    base: VisualFeatures,
    alignments: Alignments,
    settings: FeatureSettings,
    cache: Cache,
    workers: Workers,
) -> VisualFeatures:
    """Train the transform `settings.learn`, and apply it to every utterance of `base`.

    `alignments` must contain only training utterances.
    """
    alignments = {id_: alignments[id_] for id_ in sorted(alignments) if id_ in base.sources}
    if not alignments:
        raise VsrError(
            f"features.learn={settings.learn} needs alignments, but no training utterance was "
            "aligned."
        )
    base = replace(base, frontend=replace(base.frontend, settings=settings))
    trainer = TransformTrainer(base, alignments, cache)
    frontend = trainer.train_lda() if settings.learn == "lda" else trainer.train_tandem(workers)
    features = compute_visual_features(
        frontend, base.tracks, base.sources, base.skip_reasons, base.tracking_counts, workers
    )
    return replace(features, video_warnings=base.video_warnings)


class TransformTrainer:
    """Each `train_` method returns the front end of `base` with a learned transform added."""

    def __init__(self, base: VisualFeatures, alignments: Alignments, cache: Cache) -> None:
        self._base = base
        self._alignments = alignments
        self._cache = cache
        self._settings = base.frontend.settings
        self._targets = (
            TargetClasses(alignments.values(), self._settings.tandem.triphones)
            if self._settings.learn == "tandem"
            else TargetClasses(alignments.values())
        )
        inputs = [(base.sources[id_].digests, labels) for id_, labels in alignments.items()]
        self._data_key = compute_cache_key(
            base.tracks.cache_key, base.frontend.video_rate, base.frontend.roi_size, inputs
        )

    @cached_property
    def _network_key(self) -> str:
        """What, beside the data and its index, determines one network's weights."""
        settings = self._settings.tandem
        return compute_cache_key(
            settings.model_dump(exclude={"dimension", "networks", "mirror"}, exclude_none=True),
            hash_file(PRETRAINED_WEIGHTS_PATH) if settings.pretrained else None,
        )

    def train_lda(self) -> Frontend:
        frontend, settings = self._base.frontend, self._settings.lda

        def load_spliced_vectors(utterance_id: str) -> list[TimedRows]:
            vectors = frontend.splice_for_lda(self._base.load_vectors(utterance_id))
            return [(vectors, compute_frame_centres(range(len(vectors)), frontend.vector_rate))]

        def fit_projection() -> Arrays:
            samples, classes = self._collect_labelled_samples(load_spliced_vectors)
            return fit_lda(samples, classes, settings.dimension).to_arrays()

        arrays = self._get_or_train(["lda", frontend.cache_key, settings], fit_projection)
        return frontend.add_arrays(add_prefix(LDA_PREFIX, arrays))

    def train_tandem(self, workers: Workers) -> Frontend:
        settings = self._settings.tandem
        # The ensemble has its own cache entry, so that a cache hit starts no worker.
        networks = self._get_or_train(
            ["ensemble", self._network_key, settings.network_count],
            partial(self._train_ensemble, workers),
        )
        frontend = self._base.frontend.add_arrays(add_prefix(TANDEM_NETWORKS_PREFIX, networks))

        def compute_scores(utterance_id: str) -> list[TimedRows]:
            scorer = frontend.tandem_scorer
            assert scorer is not None
            return [scorer.compute_scores(inputs) for inputs in self._load_segments(utterance_id)]

        def fit_projection() -> Arrays:
            scores, _ = self._collect_labelled_samples(compute_scores)
            return fit_score_projection(scores, settings).to_arrays()

        arrays = self._get_or_train(["pca", frontend.cache_key, settings], fit_projection)
        return frontend.add_arrays(add_prefix(TANDEM_PROJECTION_PREFIX, arrays))

    def _train_ensemble(self, workers: Workers) -> Arrays:
        """Return every network's arrays, named NETWORK_INDEX/NAME."""
        indices = range(self._settings.tandem.network_count)
        networks = workers.map(self._get_or_train_network, indices, "Training networks")
        arrays: Arrays = {}
        for index, network in enumerate(networks):
            arrays |= add_prefix(str(index), network)
        return arrays

    def _get_or_train_network(self, network_index: int) -> Arrays:
        """Cache each network, for reuse after an interruption or in a larger ensemble."""
        train = partial(self._train_network, network_index)
        return self._get_or_train(["network", self._network_key, network_index], train)

    def _train_network(self, network_index: int) -> Arrays:
        base, ids = self._base, list(self._alignments)
        duration = sum(base.frame_counts[id_] for id_ in ids) * base.frame_period
        pixel_count = duration * base.frontend.video_rate * np.prod(base.frontend.roi_size)
        max_utterances = max(int(len(ids) * _MAX_NETWORK_PIXELS / pixel_count), 1)
        segments = (
            (inputs, self._alignments[id_])
            for id_ in sample_evenly(ids, max_utterances)
            for inputs in self._load_segments(id_)
        )
        return train_tandem_network(segments, self._targets, self._settings.tandem, network_index)

    def _load_segments(self, utterance_id: str) -> list[SegmentInputs]:
        base = self._base
        return base.frontend.resample_track(*base.tracks.load_inputs(base.sources[utterance_id]))

    def _collect_labelled_samples(
        self, compute_rows: Callable[[str], list[TimedRows]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Stack `compute_rows(utterance_id)`, subsampled evenly, and return it with its classes."""
        ids = sample_evenly(list(self._alignments), _MAX_PROJECTION_UTTERANCES)
        samples, classes = [], []
        for id_ in ids:
            rows, times = map(np.concatenate, zip(*compute_rows(id_), strict=True))
            max_rows = max(_MAX_PROJECTION_VALUES // (rows.shape[1] * len(ids)), 1)
            indices = sample_evenly(range(len(rows)), max_rows)
            samples.append(rows[indices])
            classes.append(self._targets.label_frames(self._alignments[id_], times[indices]))
        return np.vstack(samples), np.concatenate(classes)

    def _get_or_train(self, key_parts: list[object], train: Callable[[], Arrays]) -> Arrays:
        key = compute_cache_key(self._data_key, key_parts)
        return self._cache.get_or_compute("learned", key, train)
