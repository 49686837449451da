"""Random windows of the training clips: their frames, their speaking rate and their classes."""

import numpy as np
from dataset import LABELS_PER_FRAME, Clip, Dataset

from vsr_htk.nn.settings import SILENCE_CLASS

WINDOW_LENGTH = 48  # frames
MAX_SPEAKER_WEIGHT = 250  # clips; otherwise GRID s1 would weigh as much as six speakers

# Times are in quarter frames, with one more frame on each side for the differences.
_TIME_COUNT = 4 * (WINDOW_LENGTH + 2)
_FRAME_TIMES, _STEP_TIMES = slice(2, None, 4), slice(5, -4, 2)
_KNOT_COUNT = 8
_KNOT_WEIGHTS = np.maximum(
    1 - abs(np.linspace(0, _KNOT_COUNT - 1, _TIME_COUNT) - np.arange(_KNOT_COUNT)[:, None]), 0
)


class WindowSampler:
    """Samples rows of `images`: all ROIs, then each clip's mean in speech and in silence."""

    def __init__(self, dataset: Dataset, clips: list[Clip]) -> None:
        means = [mean for clip in clips for mean in _compute_mean_rois(dataset, clip)]
        self.images = np.concatenate([dataset.rois, means])
        self._mean_rows = np.arange(len(dataset.rois), len(self.images)).reshape(-1, 2)
        self._classes = np.concatenate([clip.classes for clip in dataset.clips])
        self._silent_fractions = np.array([np.mean(c.classes == SILENCE_CLASS) for c in clips])
        self._boundaries = np.array([_find_word_boundaries(dataset, clip) for clip in clips])
        speakers = [(clip.corpus, clip.speaker) for clip in clips]
        self._speaker_indices = np.unique(speakers, axis=0, return_inverse=True)[1]
        self._clip_counts = np.bincount(self._speaker_indices)
        self._order = np.argsort(self._speaker_indices)
        weights = np.minimum(self._clip_counts, MAX_SPEAKER_WEIGHT)
        self._speaker_probabilities = weights / weights.sum()

    def sample_windows(
        self, count: int, rng: np.random.Generator, rate: float, splice: float
    ) -> dict[str, np.ndarray]:
        """Return two rows for each frame and for the clip's mean, their blend, and the classes.

        `rate` scales the changes of speaking rate. `splice` is the probability that a word comes
        from another clip of the speaker than the word before it.
        """
        clips = self._sample_clips(count, rng, splice)
        slots = np.arange(clips.shape[1])
        starts, stops = self._boundaries[clips, slots], self._boundaries[clips, slots + 1]
        ends = np.cumsum(stops - starts, axis=1)

        knots = rng.normal(0.1, 0.15, (count, 1)) + rng.normal(0, 0.1, (count, _KNOT_COUNT))
        times = np.cumsum(np.exp(rate * knots @ _KNOT_WEIGHTS), axis=1) / 4
        times += (ends[:, -1:] - times[:, -1:]) * rng.uniform(-0.1, 1.1, (count, 1))
        index = np.arange(count)[:, None], (times[..., None] >= ends[:, None, :-1]).sum(axis=2)
        limits = self._boundaries[:, [0, -1]][clips[index]]
        positions = (times + (stops - ends)[index]).clip(limits[..., 0] + 0.5, limits[..., 1] - 0.5)

        centres = positions[:, _FRAME_TIMES] - 0.5
        mean_clips = clips[:, len(slots) // 2]
        silence = self._silent_fractions[mean_clips]
        silence_weights = silence * np.exp(rng.normal(0.3, 0.7, count))
        frame_rows = np.stack([np.floor(centres), np.ceil(centres)], axis=2).astype(int)
        return {
            "rows": np.hstack([frame_rows, self._mean_rows[mean_clips, None]]),
            "blends": np.c_[centres % 1, silence_weights / (silence_weights + 1 - silence)],
            "classes": self._classes[(LABELS_PER_FRAME * positions[:, _STEP_TIMES]).astype(int)],
        }

    def _sample_clips(self, count: int, rng: np.random.Generator, splice: float) -> np.ndarray:
        """Return the index of the clip that each word of each window comes from."""
        shape = count, self._boundaries.shape[1] - 1
        speakers = rng.choice(len(self._clip_counts), (count, 1), p=self._speaker_probabilities)
        offsets = 1 + rng.integers(self._clip_counts[speakers], size=shape)
        clips = self._order[np.cumsum(self._clip_counts)[speakers] - offsets]
        return np.take_along_axis(clips, np.cumsum(rng.random(shape) < splice, 1) % shape[1], 1)


def _compute_mean_rois(dataset: Dataset, clip: Clip) -> list[np.ndarray]:
    rois = dataset.rois[clip.frames.start : clip.frames.stop]
    is_silent = clip.classes[::LABELS_PER_FRAME] == SILENCE_CLASS
    subsets = [rois[mask] if mask.any() else rois for mask in (~is_silent, is_silent)]
    return [subset.mean(axis=0, dtype=np.float32).round().astype(np.uint8) for subset in subsets]


def _find_word_boundaries(dataset: Dataset, clip: Clip) -> np.ndarray:
    """Return the clip's start, the starts of all words but the first, and its end, in frames."""
    slots = np.zeros(dataset.class_count, int)
    for slot, word in enumerate(clip.words):
        slots[dataset.pronunciations[word]] = slot
    reached = np.maximum.accumulate(slots[clip.classes])
    indices = np.searchsorted(reached, range(len(clip.words) + 1))
    return clip.frames.start + indices / LABELS_PER_FRAME
