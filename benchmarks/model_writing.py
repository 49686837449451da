"""Measure what the vectorised `%e` formatter saves in a whole training run.

    python benchmarks/model_writing.py GRID CACHE_DIRECTORY

The job is grid-dct on GRID s1 with the built-in engine, in one process. Every array that the run
writes to a model file is formatted both by `format_rows` and by Python's `%` operator, so both
are timed under the same load. The first round fills the feature cache and compiles the kernels.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

from vsr_htk import train
from vsr_htk.htk.float_format import format_rows
from vsr_htk.utils.resources import RECIPE_DIRECTORY


def format_rows_with_operator(values: np.ndarray) -> tuple[list[bytes], np.ndarray]:
    """The plain alternative: one `%` operation per row, and one call to parse the text back."""
    template = b" %e" * values.shape[1]
    lines = [template % tuple(row) for row in values.astype(np.float32).tolist()]
    rounded = np.fromstring(b"".join(lines), sep=" ").astype(np.float32)
    return lines, rounded.reshape(values.shape)


def measure_training(grid_directory: Path, cache_directory: Path) -> Counter[str]:
    """Return the CPU seconds of each formatter and of everything else, and the value count."""
    totals = Counter[str]()

    def format_both_ways(values: np.ndarray) -> tuple[list[bytes], np.ndarray]:
        totals["value_count"] += values.size
        for name, formatter in (("plain", format_rows_with_operator), ("vectorised", format_rows)):
            start_time = time.thread_time()
            result = formatter(values)
            totals[name] += time.thread_time() - start_time
        return result

    overrides = {"corpus.root": str(grid_directory)} | {
        f"split.{subset}": str(RECIPE_DIRECTORY / f"splits/grid-s1-{subset}.txt")
        for subset in ("train", "dev", "test")
    }
    shutil.rmtree(cache_directory / "steps", ignore_errors=True)
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        mock.patch("vsr_htk.htk.models_writer.format_rows", format_both_ways),
    ):
        run_directory = Path(temporary_directory) / "run"
        start_time = time.process_time()
        train("grid-dct", run_directory, overrides, engine="builtin", jobs=1, cache=cache_directory)
        totals["other"] = time.process_time() - start_time - totals["plain"] - totals["vectorised"]
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid_directory", type=Path)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    for round_number in range(1, arguments.rounds + 1):
        totals = measure_training(
            arguments.grid_directory.absolute(), arguments.cache_directory.absolute()
        )
        print(f"Round {round_number}: {totals['value_count']:,} values", flush=True)
        for name in ("vectorised", "plain"):
            run_seconds = totals["other"] + totals[name]
            print(f"  {name:10} {totals[name]:5.2f} of {run_seconds:5.1f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
