"""Random changes of speaker, pose, light and camera.

`sample_parameters` draws their parameters with numpy; `render_inputs` applies them with Keras.
"""

import numpy as np
from dataset import STORED_HEIGHT, STORED_WIDTH
from windows import WINDOW_LENGTH

from vsr_htk.nn.architectures import PRETRAINED, PRETRAINED_REGION
from vsr_htk.nn.definitions import keras
from vsr_htk.nn.roi_sequence import CONTRAST_FLOOR

ops = keras.ops

_HEIGHT, _WIDTH = PRETRAINED.input_size
_ROI_HEIGHT, _ROI_WIDTH = PRETRAINED_REGION["height"], PRETRAINED_REGION["width"]
_IMAGE_COUNT = WINDOW_LENGTH + 3  # one more frame on each side, and the clip's mean
_MASK_SIZE = 16

_Y, _X = np.mgrid[:_ROI_HEIGHT, :_ROI_WIDTH].reshape(2, -1).astype(np.float32)
_X, _Y = (_X - _X.mean()) / 24, (_Y - _Y.mean()) / 24
# Warps and light fields are polynomials in the position, plus a grid of Gaussian blobs.
_BLOB_CENTRES = np.mgrid[-1:1:5j, -1.25:1.25:6j].reshape(2, -1, 1).astype(np.float32)
_BLOBS = np.exp(-((_X - _BLOB_CENTRES[0]) ** 2 + (_Y - _BLOB_CENTRES[1]) ** 2) / 0.18)
_BASIS = np.vstack([_X**0, _X, _Y, _X * _X - 1 / 3, _X * _Y, _Y * _Y - 1 / 2, _BLOBS]).T


def sample_parameters(
    count: int, rng: np.random.Generator, strengths: dict[str, float]
) -> dict[str, np.ndarray]:
    """Return the parameters of `count` windows. A strength of 0 disables that ingredient."""

    def sample_normal(name: str, deviation: float, *shape: int) -> np.ndarray:
        return rng.normal(0, deviation * strengths[name], (count, *shape))

    def sample_mask(probability: float, *shape: int) -> np.ndarray:
        return rng.random((count, *shape)) < probability

    roll, zoom = sample_normal("pose", 0.06), np.exp(sample_normal("pose", 0.08, 1, 1))
    rotation = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]).T
    linear = zoom * rotation @ (np.eye(2) + sample_normal("pose", 0.05, 2, 2))
    linear[sample_mask(0.5), 0] *= -1
    shift, bend = sample_normal("pose", 0.07, 1, 2), sample_normal("pose", 0.04, 3, 2)
    warp = np.hstack([shift, linear, bend, sample_normal("pose", 0.03, len(_BLOBS), 2)])

    # The tracker leaves some of a moving head's motion in the ROI.
    drift = np.cumsum(sample_normal("motion", 0.3, _IMAGE_COUNT, 2), axis=1)
    motion = drift - drift.mean(axis=1, keepdims=True)
    motion += sample_normal("motion", 0.15, _IMAGE_COUNT, 2)
    motion[:, -1] = 0

    blotches = sample_normal("light", 0.15, len(_BLOBS)) * rng.random((count, 1))
    run_starts = rng.integers(WINDOW_LENGTH, size=(count, 4, 1))
    run_lengths = rng.integers(1, 4, (count, 4, 1)) * sample_mask(strengths["masks"] / 2, 4, 1)
    run_offsets = np.arange(WINDOW_LENGTH) - run_starts
    corners = rng.integers(-_MASK_SIZE // 2, (_HEIGHT, _WIDTH), (count, 2))
    mixing = rng.random(count) / 2 * sample_mask(strengths["mixup"])
    return {
        "warp": warp,
        "motion": motion * rng.exponential(0.7, (count, 1, 1)),
        "gamma": np.exp(sample_normal("light", 0.35)),
        "light": np.hstack([sample_normal("light", 0.15, 6), blotches]),
        "gain": np.exp(sample_normal("light", 0.2)),
        "tone": np.c_[sample_normal("tone", 0.4), rng.uniform((1, 0), (2.5, 7), (count, 2))],
        "appearance": sample_normal("appearance", 0.5),
        "blur": strengths["camera"] * rng.exponential(0.7, count) * sample_mask(0.7),
        "noise": strengths["camera"] * rng.exponential(0.04, count),
        "frame_mask": 1.0 - ((run_offsets >= 0) & (run_offsets < run_lengths)).any(axis=1),
        "mask_corner": np.where(sample_mask(0.8 * strengths["masks"], 1), corners, -_MASK_SIZE),
        "mixing": mixing,
    }


def render_inputs(images, batch: dict, seed: keras.random.SeedGenerator):
    """Return inputs (window_count, WINDOW_LENGTH, CHANNELS, HEIGHT, WIDTH), as `RoiSequence` does.

    `images` has the shape (row_count, STORED_HEIGHT * STORED_WIDTH).
    """
    first, second = (
        ops.cast(ops.take(images, batch["rows"][..., index], axis=0), "float32") for index in (0, 1)
    )
    pixels = ops.transpose(first + batch["blends"][..., None] * (second - first), (0, 2, 1))
    pixels = _sample_bilinear(pixels, 24 * ops.matmul(_BASIS, batch["warp"]))
    stack = _apply_camera(_apply_light(pixels, batch), batch)

    stack, mean = stack[:, :-1], stack[:, -1:]
    stack += _expand_to_rank(batch["noise"], 4) * keras.random.normal(ops.shape(stack), seed=seed)
    frames, deltas = stack[:, 1:-1], 3 * (stack[:, 1:] - stack[:, :-1])
    # Another window's mean stands for another face.
    appearance = _expand_to_rank(batch["appearance"], 4) * (ops.roll(mean, 2, axis=0) - mean)
    channels = [frames + appearance, 2 * (frames - mean), deltas[:, :-1], deltas[:, 1:]]
    return mix_windows(_apply_masks(ops.stack(channels, axis=2), batch), batch)


def mix_windows(values, batch: dict):
    """Blend each window's inputs or targets with those of the window before it (mixup)."""
    weights = _expand_to_rank(batch["mixing"], len(values.shape))
    return values + weights * (ops.roll(values, 1, axis=0) - values)


def _expand_to_rank(values, rank: int):
    return ops.reshape(values, (-1, *[1] * (rank - 1)))


def _sample_bilinear(pixels, points):
    """Sample (window_count, pixel_count, image_count) at (x, y) offsets from the image's centre."""
    x = ops.clip(points[..., 0] + (STORED_WIDTH - 1) / 2, 0, STORED_WIDTH - 1.001)
    y = ops.clip(points[..., 1] + (STORED_HEIGHT - 1) / 2, 0, STORED_HEIGHT - 1.001)
    window_count, pixel_count, image_count = ops.shape(pixels)
    offsets = pixel_count * ops.arange(window_count)[:, None]
    pixels, total = ops.reshape(pixels, (-1, image_count)), 0
    for column in (ops.floor(x), ops.floor(x) + 1):
        for row in (ops.floor(y), ops.floor(y) + 1):
            indices = ops.cast(row * STORED_WIDTH + column, "int32") + offsets
            weights = (1 - ops.abs(x - column)) * (1 - ops.abs(y - row))
            total += weights[..., None] * ops.take(pixels, indices, axis=0)
    return total


def _apply_light(pixels, batch: dict):
    """Return normalised pixels under a new light field and tone curve."""

    def normalise_contrast(values, floor: float):
        values -= ops.mean(values[..., -1:], axis=1, keepdims=True)
        return values / (ops.sqrt(ops.mean(values**2, axis=(1, 2), keepdims=True)) + floor)

    log_pixels = ops.log(ops.maximum(pixels, 1) / 255) * _expand_to_rank(batch["gamma"], 3)
    log_pixels += ops.matmul(batch["light"], _BASIS.T)[..., None]
    pixels = normalise_contrast(255 * ops.exp(ops.minimum(log_pixels, 0)), CONTRAST_FLOOR)
    amplitude, frequency, phase = (
        _expand_to_rank(batch["tone"][:, index], 3) for index in range(3)
    )
    pixels += amplitude * ops.sin(frequency * pixels + phase)
    return normalise_contrast(pixels, 0.03) * _expand_to_rank(batch["gain"], 3)


def _apply_camera(pixels, batch: dict):
    """Return images (window_count, image_count, HEIGHT, WIDTH): moved, blurred and resampled."""

    def build_resampling(source_size: int, target_size: int, shifts):
        step = source_size / target_size
        centres = (np.arange(target_size, dtype=np.float32) + 0.5) * step - 0.5
        distances = centres[:, None] - np.arange(source_size, dtype=np.float32)
        # Without blur, the kernel has the variance of `RoiSequence`'s triangular one.
        variances = step**2 / 6 + _expand_to_rank(batch["blur"], 4) ** 2
        return ops.softmax(-0.5 * (distances + shifts[..., None, None]) ** 2 / variances)

    stack = ops.reshape(
        ops.transpose(pixels, (0, 2, 1)), (-1, _IMAGE_COUNT, _ROI_HEIGHT, _ROI_WIDTH)
    )
    vertical = build_resampling(_ROI_HEIGHT, _HEIGHT, batch["motion"][..., 0])
    horizontal = build_resampling(_ROI_WIDTH, _WIDTH, batch["motion"][..., 1])
    return ops.matmul(ops.matmul(vertical, stack), ops.swapaxes(horizontal, 2, 3))


def _apply_masks(inputs, batch: dict):
    def build_interval_mask(size: int, starts):
        offsets = ops.arange(size) - starts[:, None]
        return ops.cast((offsets >= 0) & (offsets < _MASK_SIZE), "float32")

    rows = build_interval_mask(_HEIGHT, batch["mask_corner"][:, 0])
    columns = build_interval_mask(_WIDTH, batch["mask_corner"][:, 1])
    pixel_mask = 1 - rows[:, None, None, :, None] * columns[:, None, None, None, :]
    return inputs * batch["frame_mask"][..., None, None, None] * pixel_mask
