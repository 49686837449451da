"""Uniform segmentation of each utterance's speech region, which replaces the flat start.

From a flat start, the first and last phonemes of a corpus's sentences model its silence.
"""

from itertools import pairwise

import numpy as np

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.features.speech_activity import find_audible_region, find_moving_region
from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.silence import SIL
from vsr_htk.runtime.cache import Cache, compute_cache_key


def segment_training_set(
    cache: Cache, dataset: Dataset, audio: FeatureSet, visual: FeatureSet, optional_silence: bool
) -> Alignments:
    """Find speech in `audio` for each utterance that it has, and else in `visual`."""
    utterances = dataset.get_usable("train")

    def find_region(id_: str) -> tuple[int, int]:
        if id_ in audio.frame_counts:
            return find_audible_region(audio.load_vectors(id_))
        return find_moving_region(visual.load_vectors(id_), visual.frame_period)

    features = {each.id: audio if each.id in audio.frame_counts else visual for each in utterances}
    key = compute_cache_key([each.cache_keys[id_] for id_, each in features.items()])
    regions = cache.get_or_compute("speech_regions", key, lambda: list(map(find_region, features)))
    return {
        id_: segment_uniformly(id_, dataset, features[id_], region, optional_silence)
        for id_, region in zip(features, regions, strict=True)
    }


def segment_uniformly(
    id_: str,
    dataset: Dataset,
    features: FeatureSet,
    region: tuple[int, int],
    optional_silence: bool = False,
) -> list[Label]:
    """Divide the frames from `region[0]` to `region[1]` equally between the phonemes.

    Unless it is optional, the silence at each end gets at least an equal share, since a short one
    is easily missed.
    """
    phonemes = [
        (phoneme, None if index else word)
        for word in dataset.transcripts[id_]
        for index, phoneme in enumerate(dataset.lexicon[word][0])
    ]
    frame_count = features.frame_counts[id_]
    margin = 0 if optional_silence else frame_count / (len(phonemes) + 2)
    start_frame, stop_frame = np.clip(region, margin, frame_count - margin)
    boundaries = np.r_[0, np.linspace(start_frame, stop_frame, len(phonemes) + 1), frame_count]
    htk_times = np.round(boundaries * features.frame_period * HTK_TIME_UNITS_PER_SECOND)
    spans = zip(
        [(SIL, None), *phonemes, (SIL, None)], pairwise(htk_times.astype(int).tolist()), strict=True
    )
    return [
        Label(name, start, end, word=word) for (name, word), (start, end) in spans if end > start
    ]
