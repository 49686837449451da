"""Move the pretraining set's labels to where a trained network sees them, in place.

    python tools/pretraining/realign.py DATASET_DIRECTORY WEIGHTS.npz

The labels come from audio, and its offset from the video differs between Lombard GRID's clips.
The offset may change only slowly within a clip, so that phonemes keep about their durations.
"""

import sys
from pathlib import Path

import numpy as np
from dataset import CLASSES_FILE, read_dataset
from inference import generate_scores

OFFSETS = np.arange(-30, 31)  # in labels, of 10 ms
CHANGE_PENALTY = 1.5  # in log likelihood, for each change of the offset by one label


def realign_classes(classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return `classes` under the sequence of offsets with the highest penalised score."""
    times = np.arange(len(classes))
    candidates = classes[(times[:, None] + OFFSETS).clip(0, len(classes) - 1)]
    trellis = np.take_along_axis(scores, candidates, axis=1)
    changes = abs(OFFSETS[:, None] - OFFSETS)
    penalties = np.where(changes > 1, np.inf, CHANGE_PENALTY * changes)
    for time in times[1:]:
        trellis[time] += (trellis[time - 1] - penalties).max(axis=1)
    path = [trellis[-1].argmax()]
    for row in trellis[-2::-1]:
        path.append((row - penalties[path[-1]]).argmax())
    return candidates[times, path[::-1]]


def main() -> None:
    directory, path = map(Path, sys.argv[1:])
    dataset = read_dataset(directory)
    pairs = generate_scores(dataset, dataset.clips, path)
    classes = np.concatenate([realign_classes(clip.classes, scores) for clip, scores in pairs])
    np.savez_compressed(directory / CLASSES_FILE, classes=classes)


if __name__ == "__main__":
    main()
