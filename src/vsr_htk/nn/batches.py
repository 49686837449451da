"""Random, augmented windows of clips, for training a tandem network."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vsr_htk.nn.architectures import STEPS_PER_FRAME
from vsr_htk.nn.roi_sequence import RoiSequence, View

_FRAMES_PER_BATCH = 384
_SPEECH_FRACTION = 0.9  # of windows centred on speech; the rest are sampled uniformly
_LOG_GAIN_STD = 0.15
_MAX_MASKED_FRAMES, _MASK_SIZE = 2, 14


class TrainingExample(NamedTuple):
    rois: RoiSequence
    classes: np.ndarray  # (frame_count, STEPS_PER_FRAME)
    is_speech: np.ndarray  # (frame_count,)


class Augmentation(NamedTuple):
    """Standard deviations of the random changes, beside gain and masking."""

    log_zoom: float
    shift: float  # in input pixels
    mirror_probability: float = 0.5
    log_speed: float = 0.0


class Batch(NamedTuple):
    """Consecutive windows. Each output step's target is a blend of two classes."""

    inputs: np.ndarray  # (frame_count, CHANNELS, height, width)
    classes: np.ndarray  # (step_count,), as are the next two fields
    second_classes: np.ndarray
    second_weights: np.ndarray  # at most 0.5


def generate_batches(
    examples: Sequence[TrainingExample],
    window_length: int,
    augmentation: Augmentation | None,
    rng: np.random.Generator,
    mixup: float = 0.0,
) -> Iterator[Batch]:
    """Yield random windows indefinitely. A fraction `mixup` is blended with another window."""
    lengths = np.array([len(example.classes) for example in examples])
    window_count = round(_FRAMES_PER_BATCH / window_length)
    while True:
        indices = rng.choice(len(examples), window_count, p=lengths / lengths.sum())
        windows = [
            _sample_window(examples[each], window_length, augmentation, rng) for each in indices
        ]
        window_inputs, classes = zip(*windows, strict=True)
        inputs = np.stack(window_inputs)
        weights = np.zeros(window_count, np.float32)
        if mixup:
            weights[:] = rng.uniform(0, 0.5, window_count) * (rng.random(window_count) < mixup)
        for index in np.flatnonzero(weights):
            inputs[index] += weights[index] * (window_inputs[index - 1] - inputs[index])
        yield Batch(
            inputs.reshape(-1, *inputs.shape[2:]),
            np.ravel(classes),
            np.roll(classes, 1, axis=0).ravel(),
            weights.repeat(len(classes[0])),
        )


def _sample_window(
    example: TrainingExample,
    length: int,
    augmentation: Augmentation | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    frame_count, speech_indices = len(example.classes), np.flatnonzero(example.is_speech)
    in_speech = len(speech_indices) > 0 and rng.random() < _SPEECH_FRACTION
    centre = int(rng.choice(speech_indices) if in_speech else rng.integers(frame_count))
    start = centre - length // 2
    view = _sample_view(augmentation, rng) if augmentation else View()
    inputs = example.rois.compute_inputs(start, length, view)
    if augmentation:
        _apply_masking(inputs, rng)
    # A frame's index is the time of its centre, so its first step starts half a frame earlier.
    step_centres = (np.arange(STEPS_PER_FRAME * length) + 0.5) / STEPS_PER_FRAME - 0.5
    steps = STEPS_PER_FRAME * (view.compute_positions(start, length, step_centres) + 0.5)
    return inputs, example.classes.take(steps.astype(int), mode="clip")


def _sample_view(augmentation: Augmentation, rng: np.random.Generator) -> View:
    log_zoom = rng.normal(0, augmentation.log_zoom) + rng.normal(0, augmentation.log_zoom / 2, 2)
    zoom_x, zoom_y = np.exp(log_zoom).tolist()
    shift_x, shift_y = rng.normal(0, augmentation.shift, 2).tolist()
    gain, speed = np.exp(rng.normal(0, [_LOG_GAIN_STD, augmentation.log_speed])).tolist()
    is_mirrored = rng.random() >= 1 - augmentation.mirror_probability
    return View(-zoom_x if is_mirrored else zoom_x, zoom_y, shift_x, shift_y, gain, speed)


def _apply_masking(inputs: np.ndarray, rng: np.random.Generator) -> None:
    """Zero a run of frames and, with probability 0.5, one square in all frames, in place."""
    frame_count = rng.integers(_MAX_MASKED_FRAMES + 1)
    start = rng.integers(len(inputs) - frame_count + 1)
    inputs[start : start + frame_count] = 0
    if rng.random() < 0.5:
        top, left = rng.integers(-_MASK_SIZE // 2, inputs.shape[2:])
        inputs[..., max(top, 0) : top + _MASK_SIZE, max(left, 0) : left + _MASK_SIZE] = 0
