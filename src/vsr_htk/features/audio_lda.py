"""Fitting the LDA of `features.mfcc.lda_dimension` to the training audio and its noise."""

from collections.abc import Mapping, Sequence

import numpy as np

from vsr_htk.features.arrays import AUDIO_LDA_PREFIX, Arrays, add_prefix
from vsr_htk.features.audio_stream import StreamFeatures
from vsr_htk.features.mfcc import splice_audio_frames
from vsr_htk.features.transforms.interpolation import compute_frame_centres
from vsr_htk.features.transforms.projection import fit_lda
from vsr_htk.features.transforms.targets import TargetClasses
from vsr_htk.htk.labels import Label
from vsr_htk.nn.settings import SILENCE_CLASS
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.sampling import sample_evenly

_MAX_SAMPLE_VALUES = 60_000_000  # bounds the memory


def fit_audio_lda(features: StreamFeatures, alignments: Mapping[str, Sequence[Label]]) -> Arrays:
    """Return the front end's arrays. `alignments` has only training utterances and their copies.

    Silence is left out, or the first directions would only tell it from speech.
    """
    dimension, rate = features.frontend.settings.mfcc.dimension, features.frontend.vector_rate

    def fit_projection() -> Arrays:
        targets, samples, classes = TargetClasses(alignments.values()), [], []
        for name, labels in alignments.items():
            rows = splice_audio_frames(features.load_audio_frames(name).vectors, rate)
            row_classes = targets.label_frames(
                labels, compute_frame_centres(range(len(rows)), rate)
            )
            max_rows = max(_MAX_SAMPLE_VALUES // (rows.shape[1] * len(alignments)), 1)
            indices = sample_evenly(np.flatnonzero(row_classes != SILENCE_CLASS).tolist(), max_rows)
            samples.append(rows[indices])
            classes.append(row_classes[indices])
        if (class_count := len({x for each in classes for x in each.tolist()})) <= dimension:
            raise VsrError(
                f"features.mfcc.lda_dimension={dimension} must be less than the number of classes "
                f"in the timed training labels, which is {class_count}"
            )
        return fit_lda(np.vstack(samples), np.concatenate(classes), dimension).to_arrays()

    key = compute_cache_key([(features.audio_keys[name], x) for name, x in alignments.items()])
    arrays = features.tracks.cache.get_or_compute("learned", key, fit_projection)
    return add_prefix(AUDIO_LDA_PREFIX, arrays)
