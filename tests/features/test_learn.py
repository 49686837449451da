import json

import numpy as np
import pytest

from vsr_htk.corpus.synthetic.language import CLASS_BY_PHONEME
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.learn import learn_features
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.features.transforms.interpolation import compute_frame_centres
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.runtime.workers import Workers


def compute_true_classes(clip, features: FeatureSet):
    """Return the viseme class that the synthetic clip shows in each feature frame."""
    labels = clip.generate_labels()
    times = compute_frame_centres(range(features.frame_counts[clip.id]), 1 / features.frame_period)
    indices = np.searchsorted(
        [label.end for label in labels[:-1]], times * HTK_TIME_UNITS_PER_SECOND
    )
    return np.array([CLASS_BY_PHONEME.get(labels[index].name, "sil") for index in indices])


@pytest.mark.parametrize(
    ("method", "tandem"),
    [
        ("lda", {}),
        pytest.param("tandem", {"steps": 35}, marks=pytest.mark.slow),
        ("tandem", {"steps": 8, "pretrained": True}),
    ],
    ids=["lda", "tandem", "pretrained"],
)
def test_learned_features_separate_classes_in_a_held_out_clip(
    extract, synthetic_clips, cache, method, tandem
):
    settings = FeatureSettings(
        rate=50,
        region=FeatureSettings().region,
        learn=method,
        lda={"dimension": 12},
        tandem={"dimension": 12, **tandem},
    )
    *train_clips, test_clip = synthetic_clips
    alignments = {clip.id: clip.generate_labels() for clip in train_clips}
    features = learn_features(extract(rate=50), alignments, settings, cache, Workers())
    train_vectors = np.vstack([features.load_vectors(clip.id) for clip in train_clips])
    train_classes = np.concatenate([compute_true_classes(clip, features) for clip in train_clips])
    test_vectors = features.load_vectors(test_clip.id)
    nearest = np.linalg.norm(test_vectors[:, None] - train_vectors, axis=2).argmin(axis=1)
    expected = compute_true_classes(test_clip, features)
    assert test_vectors.shape == (len(expected), 12)
    assert np.mean((train_classes[nearest] == expected)[expected != "sil"]) > 0.6

    header, arrays = features.frontend.to_stored()
    restored = Frontend.from_stored(json.loads(json.dumps(header)), arrays)
    assert np.array_equal(restored.extract_vectors(test_clip.video), test_vectors)

    without_workers = learn_features(extract(rate=50), alignments, settings, cache, workers=None)
    assert without_workers.cache_keys == features.cache_keys, "a cache hit must not need workers"
