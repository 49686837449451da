"""The pretraining set on disk: every clip's ROIs and frame classes."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROIS_FILE, INDEX_FILE, CLASSES_FILE = "rois.npy", "index.json", "classes.npz"
LABELS_PER_FRAME = 4
# The stored ROIs have a margin around the network's region, for augmentation.
STORED_HEIGHT, STORED_WIDTH = 80, 64


class Clip(NamedTuple):
    corpus: str
    subset: str
    speaker: str
    words: list[str]
    frames: range  # indices into `Dataset.rois`
    classes: np.ndarray  # (LABELS_PER_FRAME * frame_count,)


class Dataset(NamedTuple):
    clips: list[Clip]
    rois: np.ndarray  # (frame_count, STORED_HEIGHT, STORED_WIDTH)
    class_count: int
    pronunciations: dict[str, list[list[int]]]  # by word, sequences of classes

    def select_clips(self, subset: str) -> list[Clip]:
        return [clip for clip in self.clips if clip.subset == subset]


def read_dataset(directory: Path) -> Dataset:
    index = json.loads((directory / INDEX_FILE).read_text())
    classes = np.load(directory / CLASSES_FILE)["classes"]
    clips, start = [], 0
    for *fields, frame_count in index["clips"]:
        stop = start + frame_count
        clip_classes = classes[LABELS_PER_FRAME * start : LABELS_PER_FRAME * stop]
        clips.append(Clip(*fields, range(start, stop), clip_classes))
        start = stop
    rois = np.load(directory / ROIS_FILE)
    return Dataset(clips, rois, index["class_count"], index["pronunciations"])
