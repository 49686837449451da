"""Frames per CPU second for DCT features and lip contours, compared with MediaPipe.

    python benchmarks/tracking.py DATA_DIRECTORY --mediapipe PYTHON_WITH_MEDIAPIPE

Each system does its own decoding. The systems are interleaved by clip, after one warm-up clip.
The two ratios are to Face Mesh without and with refined landmarks.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av

from vsr_htk.features.frontend import Frontend
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.lips.classifiers import Classifier, load_robust_classifier
from vsr_htk.lips.settings import LipSettings, SnakeSettings
from vsr_htk.lips.tracker import track_lips
from vsr_htk.lips.training import make_classifier
from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.sampling import sample_evenly
from vsr_htk.video.decode import read_frames
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings

System = Callable[[Path], tuple[int, float]]  # returns the frame count and the CPU seconds
BASELINES = MEDIAPIPE, REFINED_MEDIAPIPE = "Face Mesh", "Face Mesh, refined lips"


def make_timed_system(count_frames: Callable[[Path], int]) -> System:
    def process_video(video: Path) -> tuple[int, float]:
        start_time = time.process_time()
        return count_frames(video), time.process_time() - start_time

    return process_video


def track_video(classifier: Classifier, video: Path) -> int:
    located = locate(read_frames(video), LocatorSettings())
    return sum(1 for _ in track_lips(located, classifier, SnakeSettings()))


def build_systems(videos: list[Path]) -> dict[str, System]:
    settings = FeatureSettings()
    frontend = Frontend(settings, 25.0, (settings.region.width, settings.region.height))
    colour = make_classifier(LipSettings(classifier="colour"), videos, settings.locator, Workers())
    return {
        "Decoding alone": make_timed_system(lambda video: sum(1 for _ in read_frames(video))),
        "Video to DCT": make_timed_system(lambda video: len(frontend.extract_vectors(video))),
        "Video to contours, robust": make_timed_system(
            partial(track_video, load_robust_classifier())
        ),
        "Video to contours, colour": make_timed_system(partial(track_video, colour)),
    }


@contextmanager
def start_face_mesh(python: str, *options: str) -> Iterator[System]:
    command = [python, str(Path(__file__).with_name("mediapipe_tracking.py")), *options]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as process:

        def process_video(video: Path) -> tuple[int, float]:
            print(video, file=process.stdin, flush=True)
            response = process.stdout.readline().split()
            if not response:
                sys.exit(f"MediaPipe did not run; try: {' '.join(command)}")
            return int(response[0]), float(response[1])

        yield process_video


def upscale_video(video: Path, directory: Path) -> Path:
    """Write the clip to `directory` as 1080p H.264, and return its path."""
    path = directory / f"{video.stem}.mp4"
    with av.open(str(video)) as source, av.open(str(path), "w") as target:
        stream = target.add_stream("libx264", rate=25, options={"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 1920, 1080
        for frame in source.decode(video=0):
            image = frame.to_ndarray(format="rgb24")[60:262].copy()
            target.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        target.mux(stream.encode())
    return path


def compare_systems(title: str, videos: list[Path], systems: dict[str, System]) -> None:
    if not videos:
        print(f"\n{title}: not in the data directory")
        return
    for system in systems.values():
        system(videos[0])
    runs = [{name: system(video) for name, system in systems.items()} for video in videos]
    speeds = {
        name: sum(result[name][0] for result in runs) / sum(result[name][1] for result in runs)
        for name in systems
    }
    print(f"\n{title}: {len(videos)} clips")
    for name, speed in speeds.items():
        ratios = "".join(f"{speed / speeds[baseline]:7.2f}x" for baseline in BASELINES)
        print(f"  {name:28}{speed:7.0f} frames per CPU second{ratios}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--mediapipe", required=True, help="a Python with mediapipe 0.10.21")
    parser.add_argument("--clips", type=int, default=30)
    arguments = parser.parse_args()
    grid = sample_evenly(sorted(arguments.data.glob("grid/s*/*.mp4")), arguments.clips)
    originals = sorted(arguments.data.glob("grid/s2?/*.mpg"))
    frame_directories = sample_evenly(
        sorted(arguments.data.glob("vidtimit/*/video/s*")), arguments.clips
    )
    close_ups = sample_evenly(
        sorted(arguments.data.glob("lombardgrid/front/*.mov")), arguments.clips
    )
    with (
        use_one_library_thread(),
        start_face_mesh(arguments.mediapipe) as baseline,
        start_face_mesh(arguments.mediapipe, "--refine") as refined_baseline,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        systems = {
            MEDIAPIPE: baseline,
            REFINED_MEDIAPIPE: refined_baseline,
            **build_systems(grid + originals + frame_directories + close_ups),
        }
        compare_systems("GRID, H.264, 360x288", grid, systems)
        compare_systems("GRID, MPEG-1 originals", originals, systems)
        compare_systems("VidTIMIT, JPEG directories, 512x384", frame_directories, systems)
        compare_systems("Lombard GRID, H.264, 720x480", close_ups, systems)
        compare_systems(
            "GRID enlarged to 1080p",
            [upscale_video(v, Path(temporary_directory)) for v in grid[:2]],
            systems,
        )


if __name__ == "__main__":
    main()
