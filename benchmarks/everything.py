"""Time every command and the Python API, on small and large inputs.

    python benchmarks/everything.py OUTPUT_DIRECTORY --data DATA_DIRECTORY [--only SUITE ...]
        [--mediapipe PYTHON_WITH_MEDIAPIPE]

DATA_DIRECTORY contains the GRID corpus as grid/. Each measurement starts a new process, so it
includes start-up time. Memory is the peak total resident set size of the process tree. The suites
`htk` and `engines` require HTK, `tracking` requires MediaPipe, and `small` requires no corpus.
"""

import argparse
import contextlib
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import psutil
from tracking import upscale_video

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
SPLIT_DIRECTORY = BENCHMARK_DIRECTORY.parent / "recipes/splits"
CLI = [sys.executable, "-m", "vsr_htk"]
SUBSETS = ("train", "dev", "test")
SUITES = ["small", "medium", "video", "htk", "large", "engines", "tracking"]


def measure_process(title, command, working_directory):
    """Run `command`, and print its wall time, CPU time and peak memory."""
    log_path = working_directory / "log.txt"
    start_cpu_seconds, start_time, peak_bytes = get_children_cpu_seconds(), time.perf_counter(), 0
    with log_path.open("w") as log:
        arguments = list(map(str, command))
        process = psutil.Popen(arguments, cwd=working_directory, stdout=log, stderr=log)
        while True:
            with contextlib.suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
            with contextlib.suppress(psutil.TimeoutExpired):
                exit_status = process.wait(timeout=0.25)
                break
    wall_seconds = time.perf_counter() - start_time
    cpu_seconds = get_children_cpu_seconds() - start_cpu_seconds
    log_text = log_path.read_text()
    if exit_status not in (0, 1) or "Traceback" in log_text:
        sys.exit(f"{title} failed with exit status {exit_status}; see {log_path}")
    note = f"  ({log_text.splitlines()[-1]})" if exit_status else ""
    usage = f"{wall_seconds:8.2f} s{cpu_seconds:8.1f} CPU s{peak_bytes / 2**20:7.0f} MB"
    print(f"{title:58}{usage}{note}", flush=True)


def get_children_cpu_seconds():
    """Return the user and system CPU time of all terminated child processes."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def build_corpus_options(root, list_directory, list_prefix=""):
    """Return the `--set` options for the corpus at `root` and its id lists."""
    splits = [f"--set=split.{name}={list_directory}/{list_prefix}{name}.txt" for name in SUBSETS]
    return [f"--set=corpus.root={root}", *splits]


class BenchmarkRunner:
    """Has one method `run_NAME_suite` for each name in `SUITES`."""

    def __init__(self, output_directory, data_directory, mediapipe_python):
        self.output_directory = output_directory
        self.data_directory = data_directory
        self.mediapipe_python = mediapipe_python
        self.grid_directory = data_directory / "grid"
        self.s1_options = build_corpus_options(self.grid_directory, SPLIT_DIRECTORY, "grid-s1-")

    def measure_command(self, title, *arguments):
        measure_process(title, [*CLI, *arguments], self.output_directory)

    def measure_python(self, title, code):
        command = [sys.executable, "-c", f"import vsr_htk; {code}"]
        measure_process(f"Python: {title}", command, self.output_directory)

    def clear_directory(self, name):
        """Delete the subdirectory `name` of the output directory, and return its path."""
        shutil.rmtree(self.output_directory / name, ignore_errors=True)
        return self.output_directory / name

    def measure_training(self, title, run_name, *arguments, engine="builtin"):
        """Train into an empty directory. Return the CLI arguments and the seconds of each stage."""
        run_directory = self.clear_directory(run_name)
        command = ("train", *arguments, "--engine", engine, "--out", run_directory)
        self.measure_command(title, *command)
        results = json.loads((run_directory / "results.json").read_text())
        accuracies = {
            task: round(scores["accuracy"], 1) for task, scores in results["scores"]["test"].items()
        }
        print(f"    seconds {results['seconds']}, test accuracy {accuracies}")
        return command, results["seconds"]

    def measure_grid_training(self):
        title = "train grid-dct, 800 clips"
        return self.measure_training(title, "grid", "grid-dct", *self.s1_options)

    def run_small_suite(self):
        self.measure_command("--help", "--help")
        self.measure_command("init", "init", self.clear_directory("init") / "recipe.yaml")
        out = ("--out", self.clear_directory("audit"))
        self.measure_command("audit ramage2013", "audit", "ramage2013", *out)
        self.measure_command("doctor", "doctor")
        out = ("--out", self.clear_directory("thesis"))
        self.measure_command("analyse ramage2013, with its report", "analyse", "ramage2013", *out)
        self.measure_python("analyse ramage2013", "vsr_htk.analyse('ramage2013')")
        command, _ = self.measure_training("train demo, 240 clips", "demo", "demo")
        self.measure_command("train demo again, unchanged", *command)
        run_directory = str(self.clear_directory("api"))
        self.measure_python(
            "train demo", f"vsr_htk.train('demo', {run_directory!r}, engine='builtin')"
        )
        execution = ("--cache", self.output_directory / "demo/cache", "--engine", "builtin")
        out = ("--out", self.clear_directory("align"))
        self.measure_command("align demo", "align", "demo", *out, *execution)
        axes = ("--vary", "hmm.states=2,4", "--vary", "features.rate=40,60")
        out = ("--out", self.clear_directory("sweep"))
        self.measure_command("sweep demo, 4 cells", "sweep", "demo", *axes, *out, *execution)

    def run_medium_suite(self):
        title = "validate grid-dct, 800 clips"
        self.measure_command(title, "validate", "grid-dct", *self.s1_options)
        command, _ = self.measure_grid_training()
        self.measure_command("train grid-dct again, unchanged", *command)
        out = ("--out", self.clear_directory("report"))
        self.measure_command("analyse that run, with its report", "analyse", "grid", *out)
        self.measure_command("fit-words on that run", "fit-words", "grid")

    def run_video_suite(self):
        run_directory = self.output_directory / "grid"
        if not (run_directory / "model.vsr").exists():
            self.measure_grid_training()
        test_ids = (SPLIT_DIRECTORY / "grid-s1-test.txt").read_text().split()
        clips = [next(self.grid_directory.glob(f"{id_}.*")) for id_ in test_ids]
        video_directory = self.output_directory / "videos"
        video_directory.mkdir(exist_ok=True)
        inputs = {
            "one clip of 3 s": clips[:1],
            "100 clips, 300 s": clips,
            "one video of 300 s": [concatenate_videos(clips, video_directory / "long.mp4")],
            "ten clips at 1080p, 30 s": [
                upscale_video(clip, video_directory) for clip in clips[:10]
            ],
        }
        for name, videos in inputs.items():
            command = ("transcribe", run_directory, *videos, "--jobs", 1)
            self.measure_command(f"transcribe {name}, one core", *command)
        for name, videos in inputs.items():
            command = ("lips", "track", *videos, "--out", self.clear_directory("lips"), "--jobs", 1)
            self.measure_command(f"lips track {name}, one core", *command)
        self.measure_python(
            "transcribe 100 clips",
            f"lipreader = vsr_htk.Lipreader({str(run_directory)!r}); "
            f"[lipreader.transcribe(video) for video in {list(map(str, clips))!r}]",
        )
        out = ("--out", self.clear_directory("colour") / "net.npz")
        self.measure_command("lips train on 10 clips", "lips", "train", *clips[:10], *out)

    def run_htk_suite(self):
        recipe = ("grid-dct", *self.s1_options)
        command, _ = self.measure_training("train grid-dct on HTK", "htk", *recipe, engine="htk")
        self.measure_command("train grid-dct on HTK again, unchanged", *command)
        cache_directory = self.output_directory / "htk/cache"

        def measure_htk_steps(title, *options):
            """Return the seconds that the HTK steps take when the features are cached."""
            shutil.rmtree(cache_directory / "steps")
            arguments = (*recipe, "--cache", cache_directory, *options)
            title = f"HTK's steps {title}"
            _, seconds = self.measure_training(title, "htk-steps", *arguments, engine="htk")
            return seconds["hmm"]

        # Serial and parallel runs are interleaved, because a shared machine's speed drifts.
        serial = ("unsharded, in one process", "--jobs", 1, "--set=hmm.shards=1")
        speedups = [measure_htk_steps(*serial) / measure_htk_steps("in parallel") for _ in range(3)]
        print("    parallel speedup:", ", ".join(f"{speedup:.2f}x" for speedup in speedups))

    def run_large_suite(self):
        root = self.output_directory / "corpus"
        write_replicated_corpus(self.grid_directory, root, speaker_count=10)
        command, _ = self.measure_training(
            "train grid-dct, 8,000 clips", "large", "grid-dct", *build_corpus_options(root, root)
        )
        self.measure_command("train on 8,000 clips again, unchanged", *command)

    def run_engines_suite(self):
        run_script("engines.py", self.output_directory / "engines", "--grid", self.grid_directory)

    def run_tracking_suite(self):
        run_script("tracking.py", self.data_directory, "--mediapipe", self.mediapipe_python)


def run_script(name, *arguments):
    subprocess.run([sys.executable, BENCHMARK_DIRECTORY / name, *arguments], check=True)


def concatenate_videos(clips, output_path):
    """Encode the frames of GRID `clips` as one video, and return `output_path`."""
    with av.open(output_path, "w") as target:
        stream = target.add_stream("libx264", 25, {"preset": "ultrafast"}, width=360, height=288)
        for clip in clips:
            with av.open(clip) as source:
                for frame in source.decode(video=0):
                    image = frame.to_ndarray(format="rgb24")
                    target.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        target.mux(stream.encode())
    return output_path


def write_replicated_corpus(grid_directory, root, speaker_count):
    """Copy speaker s1 and its id lists to `root` under `speaker_count` speaker names.

    Each copy ends with an MP4 `free` box of a different size, so no two share a cache entry.
    """
    speaker_numbers = range(1, speaker_count + 1)
    for number in speaker_numbers:
        (root / f"s{number}").mkdir(parents=True, exist_ok=True)
        padding = (8 + number).to_bytes(4, "big") + b"free" + bytes(number)
        for video in (grid_directory / "s1").iterdir():
            (root / f"s{number}" / video.name).write_bytes(video.read_bytes() + padding)
    for subset in SUBSETS:
        s1_list = (SPLIT_DIRECTORY / f"grid-s1-{subset}.txt").read_text()
        id_lists = (s1_list.replace("s1/", f"s{number}/") for number in speaker_numbers)
        (root / f"{subset}.txt").write_text("\n".join(id_lists))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--mediapipe", help="a Python interpreter with mediapipe 0.10.21")
    arguments = parser.parse_args()
    if "tracking" in arguments.only and not arguments.mediapipe:
        parser.error("the suite `tracking` requires --mediapipe")
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    runner = BenchmarkRunner(
        arguments.output_directory.absolute(), arguments.data.absolute(), arguments.mediapipe
    )
    for suite in arguments.only:
        getattr(runner, f"run_{suite}_suite")()


if __name__ == "__main__":
    main()
