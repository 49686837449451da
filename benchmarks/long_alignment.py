"""Measure the time, memory and accuracy of `--align` on long inputs made by joining GRID clips.

python benchmarks/long_alignment.py MODEL GRID_DIRECTORY ID_LIST [--seconds 300 900]

Video is decoded once, and only the alignment of its feature vectors is timed. Errors are those of
word starts and ends, against GRID's alignments.
"""

import argparse
import time
import tracemalloc
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import numpy as np

from vsr_htk import Lipreader
from vsr_htk.transcription import streaming_aligner

GRID_UNITS_PER_SECOND = 25_000
CLIP_SECONDS = 3.0
PAUSE_FRAME_COUNT = 10  # A clip's first vectors are silence, and are repeated to make a pause.


def read_reference(grid_directory, id_):
    """Return the rows (word, start, end) of a clip, in seconds."""
    lines = (grid_directory / f"alignments/{id_}.align").read_text().strip().splitlines()
    return [
        (word, int(start) / GRID_UNITS_PER_SECOND, int(end) / GRID_UNITS_PER_SECOND)
        for start, end, word in map(str.split, lines)
        if word not in ("sil", "sp")
    ]


def join_clips(clips, seconds, pause_seconds):
    """Return vectors, text and word times. A pause follows every 50th clip."""
    rate = np.median([len(vectors) for vectors, _ in clips]) / CLIP_SECONDS
    blocks, rows, offset = [], [], 0.0
    for number, (vectors, reference) in enumerate(cycle(clips), 1):
        rows += [(word, start + offset, end + offset) for word, start, end in reference]
        pause_length = round(pause_seconds * rate) if number % 50 == 0 else 0
        blocks += [vectors, vectors[np.arange(pause_length) % PAUSE_FRAME_COUNT]]
        offset += (len(vectors) + pause_length) / rate
        if offset >= seconds - 1:
            break
    return np.vstack(blocks), " ".join(row[0] for row in rows), np.array([row[1:] for row in rows])


def measure_alignment(title, lipreader, vectors, text, expected_times):
    tracemalloc.start()
    start_time = time.process_time()
    transcript = lipreader.align_vectors(vectors, text, title)
    cpu_seconds, peak_bytes = time.process_time() - start_time, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    errors = np.abs([(token.start, token.end) for token in transcript] - expected_times)
    print(
        f"{title}: {cpu_seconds:.1f} CPU s, peak {peak_bytes / 1e6:.0f} MB, median error "
        f"{1000 * np.median(errors):.0f} ms, {np.mean(errors < 0.5):.1%} within 0.5 s, "
        f"{len(transcript.warnings)} warnings",
        flush=True,
    )


def run_benchmark(lipreader, clips, durations):
    lipreader.align_vectors(*join_clips(clips, 70, 0)[:2], "Compilation")
    for seconds in durations:
        measure_alignment(f"{seconds} s", lipreader, *join_clips(clips, seconds, 0))
    seconds = min(durations)
    with patch.object(streaming_aligner, "WINDOW_SECONDS", 2 * seconds):
        measure_alignment(f"{seconds} s, exact search", lipreader, *join_clips(clips, seconds, 0))
    measure_alignment("500 s with a pause of 200 s", lipreader, *join_clips(clips, 500, 200))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("grid_directory", type=Path)
    parser.add_argument("id_list", type=Path)
    parser.add_argument("--seconds", type=int, nargs="+", default=[300, 900])
    arguments = parser.parse_args()
    lipreader, directory = Lipreader(arguments.model), arguments.grid_directory
    clips = [
        (
            lipreader.extract_features(min(directory.glob(f"{id_}.*"))),
            read_reference(directory, id_),
        )
        for id_ in arguments.id_list.read_text().split()
    ]
    run_benchmark(lipreader, clips, arguments.seconds)


if __name__ == "__main__":
    main()
