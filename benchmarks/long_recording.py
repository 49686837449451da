"""Compare the cost of a long recording's spans with that of the same clips as separate files.

    python benchmarks/long_recording.py GRID OUT [--utterances 1000]

The recording is stream-copied from GRID's 3-second clips by the `ffmpeg` program. Five of every six
clips are utterances, so 1,000 utterances take one hour. Each side tracks the mouths and computes
DCT vectors and MFCCs with an empty cache and one job. Both sides run at the same time.
"""

import argparse
import hashlib
import os
import random
import struct
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

CLIP_SECONDS = 3.0
SIDES = ("separate", "recording")


def list_clip_indices(utterance_count):
    return [index + index // 5 for index in range(utterance_count)]


def write_videos(grid, directory, utterance_count):
    clips = list(islice(cycle(sorted(grid.resolve().glob("s1/*.mp4"))), utterance_count * 6 // 5))
    directory.mkdir(parents=True)
    script = directory / "concat.txt"
    script.write_text("".join(f"file '{clip}'\nduration {CLIP_SECONDS}\n" for clip in clips))
    arguments = ["-v", "error", "-f", "concat", "-safe", "0", "-i", script, "-c", "copy"]
    subprocess.run(["ffmpeg", "-nostdin", *arguments, directory / "recording.mp4"], check=True)
    for index in list_clip_indices(utterance_count):
        # A unique `free` box keeps the cache from recognising a repeated clip.
        unique_box = struct.pack(">I4sI", 12, b"free", index)
        (directory / f"{index}.mp4").write_bytes(clips[index].read_bytes() + unique_box)


def extract_side(side, directory, utterance_count):
    """Extract the features of one side, and write a digest of each utterance's DCT vectors."""
    from vsr_htk.corpus.utterance import Span, Utterance
    from vsr_htk.features.audio import extract_audio_features
    from vsr_htk.features.extract import extract_features
    from vsr_htk.features.settings import FeatureSettings
    from vsr_htk.runtime.cache import Cache
    from vsr_htk.runtime.process_setup import use_one_library_thread
    from vsr_htk.runtime.workers import Workers
    from vsr_htk.video.decode import read_start_time

    recording = directory / "recording.mp4"
    first_time = read_start_time(recording)
    utterances = []
    for index in list_clip_indices(utterance_count):
        start = first_time + index * CLIP_SECONDS
        span = Span(start, start + CLIP_SECONDS) if side == "recording" else None
        video = recording if span else directory / f"{index}.mp4"
        utterances.append(Utterance(str(index), "s1", video, video, ("a",), span))
    random.Random(0).shuffle(utterances)
    cache, ids = Cache(directory / f"{side}-cache"), [each.id for each in utterances]
    with use_one_library_thread(), Workers(1) as workers:
        visual = extract_features(utterances, ids, FeatureSettings(sets="dct"), cache, workers)
        audio = extract_audio_features(utterances, cache, workers, visual)
    print(f"{side}: video of {len(visual.frame_counts)}, audio of {len(audio.frame_counts)}")
    lines = [
        f"{id_}:{hashlib.sha256(visual.load_vectors(id_).tobytes()).hexdigest()}\n"
        for id_ in visual.frame_counts
    ]
    (directory / f"{side}.txt").write_text("".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--utterances", type=int, default=1000)
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        extract_side(arguments.side, arguments.out, arguments.utterances)
        return
    write_videos(arguments.grid, arguments.out, arguments.utterances)
    processes = [subprocess.Popen([sys.executable, *sys.argv, "--side", side]) for side in SIDES]
    outcomes = [os.wait4(process.pid, 0) for process in processes]
    if any(status for _, status, _ in outcomes):
        sys.exit("feature extraction failed")
    seconds = [usage.ru_utime + usage.ru_stime for _, _, usage in outcomes]
    for side, cpu_seconds, (_, _, usage) in zip(SIDES, seconds, outcomes, strict=True):
        print(f"{side}: {cpu_seconds:.1f} CPU seconds, peak memory {usage.ru_maxrss / 1024:.0f} MB")
    first, second = (set((arguments.out / f"{side}.txt").read_text().split()) for side in SIDES)
    print(f"ratio {seconds[1] / seconds[0]:.2f}; identical DCT vectors: {len(first & second)}")


if __name__ == "__main__":
    main()
