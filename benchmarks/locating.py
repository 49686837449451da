"""Measure the detection rates of the mouth and the nostrils, and the mouth centre's error.

python benchmarks/locating.py DATA_DIRECTORY --sheet mouths.png
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from faces import read_london_labels, select_held_out_images

from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.extract import extract_features
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.runtime.workers import Workers
from vsr_htk.video.decode import read_frames
from vsr_htk.video.locate import locate
from vsr_htk.video.nostrils import track_nostrils
from vsr_htk.video.region import Region
from vsr_htk.video.settings import LocatorSettings

TILE = Region(72, 56, 1.6, drop=-0.1)
TILES_PER_ROW = 20


def evaluate_stills(data_directory: Path) -> list[np.ndarray]:
    labels, tiles, errors = read_london_labels(data_directory), [], []
    held_out_names = select_held_out_images(labels)
    for dataset in ("london", "vidtimit-stills"):
        paths, mouth_count, nostril_count = sorted((data_directory / dataset).glob("*.jpg")), 0, 0
        for path in paths:
            ((frame, mouth),) = locate(read_frames(path), LocatorSettings())
            ((_, nostril_pose),) = track_nostrils([(frame, mouth)])
            mouth_count += mouth.found
            nostril_count += nostril_pose.from_nostrils
            tiles.append(TILE.cut(frame, nostril_pose, colour=True))
            if path.name in held_out_names:
                errors.append(
                    np.hypot(*(labels[path.name][1].mean(axis=0) - mouth[:2])) / mouth.scale
                )
        print(
            f"{dataset}: {len(paths)} stills, mouths in {mouth_count}, nostrils in {nostril_count}"
        )
    print(
        f"Centre error on {len(errors)} held-out London people, in face units: "
        f"median {np.median(errors):.3f}, worst {max(errors):.3f}"
    )
    return tiles


def evaluate_clips(data_directory: Path, cache: Cache) -> None:
    videos = [(path.parent.name, path) for path in sorted(data_directory.glob("grid/s*/*.mp*"))]
    videos += [
        (path.parts[-3], path) for path in sorted(data_directory.glob("vidtimit/*/video/s*"))
    ]
    utterances = [Utterance(str(path), speaker, path, None, ()) for speaker, path in videos]
    settings = FeatureSettings(locator=LocatorSettings(method="nostrils"))
    with Workers() as workers:
        features = extract_features(
            utterances, [u.id for u in utterances], settings, cache, workers
        )
    for speaker, counts in features.tracking_counts.items():
        print(speaker, counts)
    for name in ("clips", "held", "frames", "found", "fallback"):
        print(name, sum(counts.get(name, 0) for counts in features.tracking_counts.values()))
    print(*features.skip_reasons.values(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sheet", type=Path, help="write a contact sheet of the stills")
    arguments = parser.parse_args()
    with use_one_library_thread(), tempfile.TemporaryDirectory() as temporary_directory:
        tiles = evaluate_stills(arguments.data)
        evaluate_clips(arguments.data, Cache(Path(temporary_directory)))
    if arguments.sheet:
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % TILES_PER_ROW)
        rows = [
            np.hstack(tiles[i : i + TILES_PER_ROW]) for i in range(0, len(tiles), TILES_PER_ROW)
        ]
        cv2.imwrite(str(arguments.sheet), np.vstack(rows)[..., ::-1])


if __name__ == "__main__":
    main()
