"""Compare the CPU time and hypotheses of this checkout with another's, command by command.

    python benchmarks/compare_checkouts.py OTHER_CHECKOUT OUT --grid GRID --vidtimit VIDTIMIT

Both versions of a command run at the same time on one core, so a change in the machine's speed
affects them equally. Each row gives the medians of the CPU seconds and of their ratio.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
SPLIT_DIRECTORY = ROOT / "recipes/splits"
TRAINING_OPTIONS = ("--engine", "builtin", "--jobs", 1)


class Comparison:
    def __init__(self, other_checkout, output_directory):
        self.checkouts = {
            output_directory / "other": other_checkout,
            output_directory / "this": ROOT,
        }
        for directory in self.checkouts:
            directory.mkdir(parents=True)

    def run_pair(self, arguments):
        """Return the CPU seconds of the other checkout and of this one."""
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "vsr_htk", *map(str, arguments)],
                cwd=directory,
                env=os.environ | {"PYTHONPATH": str(checkout / "src")},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for directory, checkout in self.checkouts.items()
        ]
        outcomes = [os.wait4(process.pid, 0) for process in processes]
        if any(status for _, status, _ in outcomes):
            sys.exit(f"vsr-htk {arguments[0]} failed")
        return [usage.ru_utime + usage.ru_stime for _, _, usage in outcomes]

    def measure_command(self, title, *arguments, repeat_count=1, warm_up=False, output=None):
        """`output` is a directory that the command writes, which is removed before each run."""
        pairs = []
        for _ in range(warm_up + repeat_count):
            for directory in self.checkouts if output else ():
                shutil.rmtree(directory / output, ignore_errors=True)
            pairs.append(self.run_pair([*arguments, *(["--out", output] if output else [])]))
        other, this = zip(*pairs[warm_up:], strict=True)
        ratio = median(second / first for first, second in zip(other, this, strict=True))
        print(f"| {title} | {median(other):.2f} | {median(this):.2f} | {ratio:.2f} |", flush=True)

    def compare_outputs(self, name):
        other, this = (
            {path.name: path.read_bytes() for path in (directory / name).iterdir()}
            for directory in self.checkouts
        )
        print(f"{name}: {'identical' if other == this else 'DIFFERENT'} ({len(this)} files)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("other_checkout", "output_directory", "--grid", "--vidtimit"):
        required = {"required": True} if name.startswith("--") else {}
        parser.add_argument(name, type=lambda text: Path(text).absolute(), **required)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    comparison = Comparison(options.other_checkout, options.output_directory)
    measure = comparison.measure_command
    test_ids = (SPLIT_DIRECTORY / "grid-s1-test.txt").read_text().split()
    clips = [next(options.grid.glob(f"{id_}.*")) for id_ in test_ids]
    jpeg_clips = sorted(options.vidtimit.glob("*/video/s*"))[:10]
    corpus = [f"--set=corpus.root={options.grid}"] + [
        f"--set=split.{name}={SPLIT_DIRECTORY}/grid-s1-{name}.txt"
        for name in ("train", "dev", "test")
    ]

    print("| Command | Other | This | Ratio |\n|---|---|---|---|")
    measure("`doctor`", "doctor", "--engine", "builtin", warm_up=True)
    measure("`audit ramage2013`", "audit", "ramage2013", repeat_count=3, output="audit")
    measure("`analyse ramage2013`", "analyse", "ramage2013", warm_up=True, output="analysis")
    for name, arguments in (("demo", ["demo"]), ("grid-dct", ["grid-dct", *corpus])):
        command = ("train", *arguments, *TRAINING_OPTIONS, "--out", name)
        measure(f"`train {name}`", *command)
        measure(f"`train {name}` again", *command, repeat_count=3)
    axes = ("--vary", "hmm.states=2,4", "--vary", "features.rate=40,60", "--cache", "demo/cache")
    measure("`sweep demo`, 4 cells", "sweep", "demo", *axes, *TRAINING_OPTIONS, output="sweep")
    model = options.output_directory / "other/grid-dct"
    measure("`transcribe`, 1 clip", "transcribe", model, clips[0], repeat_count=3, warm_up=True)
    measure("`transcribe`, 100 clips", "transcribe", model, *clips, "--jobs=1", output="text")
    track = ("lips", "track", "--jobs=1")
    measure("`lips track`, 1 clip", *track, clips[0], repeat_count=3, warm_up=True, output="lips")
    measure("`lips track`, 50 clips", *track, *clips[:50], output="lips")
    measure("`lips track`, 10 VidTIMIT clips", *track, *jpeg_clips, output="lips")
    for name in ("demo/hypotheses", "grid-dct/hypotheses", "text"):
        comparison.compare_outputs(name)


if __name__ == "__main__":
    main()
