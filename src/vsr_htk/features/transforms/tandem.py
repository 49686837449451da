"""Tandem features: a PCA projection of the class scores that networks compute from ROIs.

The training module is imported on use, because it loads TensorFlow.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.transforms.projection import Projection, fit_pca
from vsr_htk.features.transforms.targets import TargetClasses
from vsr_htk.htk.labels import Label
from vsr_htk.nn.architectures import STEPS_PER_FRAME
from vsr_htk.nn.batches import TrainingExample
from vsr_htk.nn.roi_sequence import RoiSequence
from vsr_htk.nn.settings import SILENCE_CLASS, TandemSettings
from vsr_htk.nn.tandem import TandemEnsemble, read_pretrained_arrays


class TandemScorer:
    """An ensemble of trained networks, loaded from arrays named NETWORK_INDEX/NAME."""

    def __init__(self, arrays: Arrays, settings: TandemSettings) -> None:
        self._ensemble = TandemEnsemble(settings.architecture, arrays, settings.mirror)

    def compute_scores(self, inputs: SegmentInputs) -> tuple[np.ndarray, np.ndarray]:
        """Return scores of shape (subframe_count, class_count), and their times in seconds."""
        scores = self._ensemble.compute_scores(inputs.rois)
        return scores, inputs.compute_subframe_times(len(scores) // len(inputs.times))


def train_tandem_network(
    aligned_segments: Iterable[tuple[SegmentInputs, Sequence[Label]]],
    targets: TargetClasses,
    settings: TandemSettings,
    network_index: int,
) -> Arrays:
    """Train one network of the ensemble on segments, each paired with its utterance's alignment."""
    if settings.steps == 0:
        return read_pretrained_arrays()
    from vsr_htk.nn.tandem_training import train_network

    examples = []
    for inputs, labels in aligned_segments:
        classes = targets.label_frames(labels, inputs.compute_subframe_times(STEPS_PER_FRAME))
        examples.append(build_example(inputs, classes, classes != SILENCE_CLASS, settings))
    return train_network(examples, targets.class_count, settings, network_index)


def build_example(
    inputs: SegmentInputs, classes: np.ndarray, is_speech: np.ndarray, settings: TandemSettings
) -> TrainingExample:
    """`classes` and `is_speech` have one value for each of the network's output steps."""
    rois = RoiSequence(inputs.rois.round().astype(np.uint8), settings.architecture.input_size)
    return TrainingExample(rois, classes.reshape(-1, STEPS_PER_FRAME), is_speech[::STEPS_PER_FRAME])


def fit_score_projection(scores: np.ndarray, settings: TandemSettings) -> Projection:
    """Fit PCA to `scores`, of shape (sample_count, class_count), up to their rank.

    LDA would favour directions that are discriminant only on the networks' training data.
    """
    rank = min(scores.shape[1] - 1, settings.network_count * settings.architecture.bottleneck_size)
    return fit_pca(scores, min(settings.dimension, rank))
