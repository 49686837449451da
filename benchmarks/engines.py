"""Time the built-in engine against HTK on the same plans, and check that the two agree.

    python benchmarks/engines.py OUT --grid GRID [--sizes 1 10] [--recipes triphones mixtures]

Each measurement is a complete `train` in a new process, with the features already cached.
Measurements are stored in OUT, so an interrupted benchmark resumes. Size 10 lists each of GRID's
training clips under ten speakers, and decodes the same dev and test clips as size 1.
"""

import argparse
import json
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECIPES = {
    "triphones": {"hmm.mixtures": 4},
    "mixtures": {"hmm.contexts": "none", "hmm.mixtures": 20},
}
WARM_UP = {"hmm.contexts": "none", "hmm.mixtures": 1}
FIRST_DECODING_STEP = "75"


def create_corpus_settings(grid, output_directory, size):
    root = output_directory / f"corpus-{size}"
    settings = {"corpus.root": str(root)}
    speakers = [f"s{number + 1}" for number in range(size)]
    root.mkdir(parents=True, exist_ok=True)
    for speaker in speakers:
        if not (root / speaker).exists():
            (root / speaker).symlink_to(grid / "s1")
    for subset in ("train", "dev", "test"):
        ids = (ROOT / f"recipes/splits/grid-s1-{subset}.txt").read_text().split()
        list_file = root / f"{subset}.txt"
        copies = speakers if subset == "train" else speakers[:1]
        list_file.write_text(
            "".join(f"{speaker}/{id_.split('/')[1]}\n" for speaker in copies for id_ in ids)
        )
        settings[f"split.{subset}"] = str(list_file)
    return settings


def time_training(run_directory, settings, engine, jobs, cache, numba_cache):
    """Train, and return times in seconds. Runs in a new process, to include start-up costs."""
    if numba_cache:
        os.environ["NUMBA_CACHE_DIR"] = numba_cache
    from vsr_htk.engine.selection import SelectedEngine
    from vsr_htk.pipeline.train import train

    def get_children_cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    commands, original_run = [], SelectedEngine.run

    def run_timed(self, argv, cwd, log):
        thread_start, before = time.thread_time(), get_children_cpu_seconds()
        original_run(self, argv, cwd, log)
        thread_seconds = time.thread_time() - thread_start
        commands.append((log.parent.name, thread_seconds, before, get_children_cpu_seconds()))

    SelectedEngine.run = run_timed
    shutil.rmtree(run_directory, ignore_errors=True)
    shutil.rmtree(cache / "steps", ignore_errors=True)
    results = train(
        "grid-dct", run_directory, settings, engine=engine, jobs=jobs, cache=cache
    ).results
    measurements = {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
    for part, end in (("training", FIRST_DECODING_STEP), ("overall", "~")):
        _, thread_seconds, before, after = zip(
            *(command for command in commands if command[0] < end), strict=True
        )
        wall = sum(seconds for step, seconds in results["step_seconds"].items() if step < end)
        measurements[part] = {"wall": wall, "cpu": sum(thread_seconds) + max(after) - min(before)}
    return measurements | {
        task: scores["accuracy"] for task, scores in results["scores"]["test"].items()
    }


def load_or_compute(path, compute):
    """Return the JSON value stored at `path`, computing and storing it first if necessary."""
    if not path.exists():
        path.write_text(json.dumps(compute(), indent=2))
    return json.loads(path.read_text())


def measure_run(options, name, settings, engine, numba_cache=None):
    def compute():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            arguments = (options.out / name, settings, engine, options.jobs, options.cache)
            return process.submit(time_training, *arguments, numba_cache).result()

    return load_or_compute(options.out / f"{name}.json", compute)


def measure_agreement(run_directory):
    sys.path.insert(0, str(ROOT / "tests"))
    from support.engine_agreement import read_script_commands, replay_commands

    with tempfile.TemporaryDirectory() as temporary_directory:
        agreement = replay_commands(
            read_script_commands(run_directory / "htk/run.sh"),
            run_directory / "htk",
            Path(temporary_directory) / "htk",
        )
    counts = {
        kind: f"{agreement.matches[kind]} of {agreement.matches[kind] + agreement.mismatches[kind]}"
        for kind in agreement.matches + agreement.mismatches
    }
    return {
        "largest differences": {kind: f"{error:.1e}" for kind, error in agreement.errors.items()},
        "same": counts,
    }


def compare_engines(options, recipe, size):
    name = f"{recipe}-{size}"
    settings = create_corpus_settings(options.grid, options.out, size) | RECIPES[recipe]
    measure_run(options, f"warm-up-{size}", settings | WARM_UP, "builtin")
    builtin = measure_run(options, f"{name}-builtin", settings, "builtin")
    htk = measure_run(options, f"{name}-htk", settings, "htk")
    print(f"\n{recipe}, size {size}: the built-in run peaks at {builtin['megabytes']:.0f} MB")
    for part in ("training", "overall"):
        for clock in ("wall", "cpu"):
            htk_seconds, builtin_seconds = htk[part][clock], builtin[part][clock]
            print(
                f"  {part:8} {clock:4} HTK {htk_seconds:7.1f} s  "
                f"built-in {builtin_seconds:6.1f} s  {htk_seconds / builtin_seconds:5.1f}x"
            )
    for task in ("words", "phones"):
        print(f"  test accuracy, {task:6}: HTK {htk[task]:.2f}  built-in {builtin[task]:.2f}")
    agreement_file = options.out / f"{name}-agreement.json"
    for title, values in load_or_compute(
        agreement_file, lambda: measure_agreement(options.out / f"{name}-htk")
    ).items():
        print(f"  {title}:", ", ".join(f"{kind} {value}" for kind, value in values.items()))


def measure_compile_time(options):
    settings = create_corpus_settings(options.grid, options.out, 1) | RECIPES["triphones"]
    measure_run(options, "warm-up-1", settings | WARM_UP, "builtin")
    warm = measure_run(options, "triphones-1-builtin", settings, "builtin")
    with tempfile.TemporaryDirectory() as empty_cache_directory:
        cold = measure_run(options, "first-run", settings, "builtin", empty_cache_directory)
    extra = cold["overall"]["cpu"] - warm["overall"]["cpu"]
    print(f"\ncompiling, on the first run only: {extra:.1f} s")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=lambda text: Path(text).absolute())
    parser.add_argument("--grid", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    options.grid, options.cache = options.grid.absolute(), options.out / "cache"
    for size in options.sizes:
        for recipe in options.recipes:
            compare_engines(options, recipe, size)
    measure_compile_time(options)


if __name__ == "__main__":
    main()
