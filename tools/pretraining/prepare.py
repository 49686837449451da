"""Write the pretraining set: the train and dev parts of Lombard GRID and of GRID s1.

    python tools/pretraining/prepare.py LOMBARD_DIRECTORY GRID_DIRECTORY OUTPUT_DIRECTORY

A class is a third of one phoneme of one word, or silence. Lombard GRID has phoneme times. GRID has
word times, which are divided in the mean proportions of Lombard GRID's training speakers.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from dataset import (
    CLASSES_FILE,
    INDEX_FILE,
    LABELS_PER_FRAME,
    ROIS_FILE,
    STORED_HEIGHT,
    STORED_WIDTH,
)

from vsr_htk.corpus.readers.grid import decode_sentence
from vsr_htk.corpus.readers.lombard_grid import VIDEO_DELAY_SECONDS
from vsr_htk.features.inputs.mouth_track import MouthTrack, Segment
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.inputs.settings import RegionSettings, TrackingSettings
from vsr_htk.features.inputs.tracking import track_frames
from vsr_htk.nn.architectures import PRETRAINED_FRAME_RATE
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.resources import RECIPE_DIRECTORY
from vsr_htk.video.decode import read_frames
from vsr_htk.video.settings import LocatorSettings

REGION = RegionSettings(span=1.6, drop=0.12, width=STORED_WIDTH, height=STORED_HEIGHT)
CLASSES_PER_PHONEME = 3


class Source(NamedTuple):
    corpus: str
    subset: str
    speaker: str
    words: tuple[str, ...]
    video: Path
    boundaries: list[np.ndarray]  # for each word, the times of its phonemes' boundaries


def read_split(name: str) -> list[str]:
    return (RECIPE_DIRECTORY / f"splits/{name}.txt").read_text().split()


def list_lombard_sources(root: Path) -> Iterator[Source]:
    subsets = {
        speaker: subset
        for subset in ("train", "dev")
        for speaker in read_split(f"lombard-grid-{subset}")
    }
    for video in sorted(root.glob("front/*.mov")):
        match = re.fullmatch(r"(s\d+)_[lp]_(\w{6})", video.stem)
        path = root / "alignment" / f"{video.stem}.json"
        if not match or match[1] not in subsets or not path.exists():
            continue
        boundaries = []
        for entry in next(iter(json.loads(path.read_text()).values())):
            if not entry["phone"].startswith("SIL"):
                if entry["phone"].endswith(("_B", "_S")):
                    boundaries.append([entry["offset"]])
                boundaries[-1].append(entry["offset"] + entry["duration"])
        subset, words = subsets[match[1]], decode_sentence(match[2])
        if len(words) == len(boundaries):
            times = [np.array(each) + VIDEO_DELAY_SECONDS for each in boundaries]
            yield Source("lombard-grid", subset, match[1], words, video, times)


def compute_proportions(sources: list[Source]) -> dict[str, np.ndarray]:
    """Return each word's mean boundaries, from 0 to 1, in its most common pronunciation."""
    examples = defaultdict(lambda: defaultdict(list))
    for source in (source for source in sources if source.subset == "train"):
        for word, times in zip(source.words, source.boundaries, strict=True):
            examples[word][len(times)].append((times - times[0]) / np.ptp(times))
    return {
        word: np.mean(max(each.values(), key=len), 0) for word, each in sorted(examples.items())
    }


def list_grid_sources(root: Path) -> Iterator[Source]:
    for subset in ("train", "dev"):
        for id_ in read_split(f"grid-s1-{subset}"):
            lines = (root / f"alignments/{id_}.align").read_text().splitlines()
            rows = [row for row in map(str.split, lines) if row and row[2] not in ("sil", "sp")]
            times = [np.array(row[:2], float) / 25_000 for row in rows]
            words = decode_sentence(Path(id_).name)
            yield Source("grid", subset, "s1", words, root / f"{id_}.mp4", times)


def load_track(source: Source) -> MouthTrack:
    settings = TrackingSettings(LocatorSettings(), REGION, None)
    blocks = track_frames(read_frames(source.video), source.video, settings, {})
    return MouthTrack.concatenate(list(blocks))


def main() -> None:
    lombard_root, grid_root, output_directory = map(Path, sys.argv[1:])
    sources = list(list_lombard_sources(lombard_root))
    proportions = compute_proportions(sources)
    pronunciations, class_count = {}, 1
    for word, boundaries in proportions.items():
        stop = class_count + CLASSES_PER_PHONEME * (len(boundaries) - 1)
        pronunciations[word], class_count = [list(range(class_count, stop))], stop

    output_directory.mkdir(parents=True, exist_ok=True)
    clips, rois, all_classes = [], [], []
    for source in [*sources, *list_grid_sources(grid_root)]:
        try:
            track = load_track(source)
        except InputError as error:
            print(f"Left out: {error}")
            continue
        if not track.usable.any():
            print(f"Left out: {source.video} shows no mouth")
            continue
        inputs = SegmentInputs(
            Segment(track, 0, track.end_time), PRETRAINED_FRAME_RATE, track.roi_size
        )
        times = inputs.compute_subframe_times(LABELS_PER_FRAME)
        classes = np.zeros(len(times), np.int16)
        for word, boundaries in zip(source.words, source.boundaries, strict=True):
            if len(boundaries) != len(proportions[word]):
                boundaries = boundaries[0] + proportions[word] * np.ptp(boundaries)
            inside = (times >= boundaries[0]) & (times < boundaries[-1])
            positions = np.interp(times[inside], boundaries, range(len(boundaries)))
            offsets = (CLASSES_PER_PHONEME * positions).astype(int)
            classes[inside] = np.take(pronunciations[word][0], offsets, mode="clip")
        rois.append(inputs.rois.round().astype(np.uint8))
        clips.append([*source[:4], len(inputs.rois)])
        all_classes.append(classes)
    np.save(output_directory / ROIS_FILE, np.concatenate(rois))
    np.savez_compressed(output_directory / CLASSES_FILE, classes=np.concatenate(all_classes))
    index = {"class_count": class_count, "pronunciations": pronunciations, "clips": clips}
    (output_directory / INDEX_FILE).write_text(json.dumps(index))


if __name__ == "__main__":
    main()
