"""Measure the error of the word boundaries from `vsr-htk align` against GRID's alignments.

python benchmarks/audio_alignment.py RUN/alignments/words.mlf GRID_ALIGNMENT_DIRECTORY
"""

import argparse
from pathlib import Path

import numpy as np

from vsr_htk.htk.labels import read_mlf_by_stem
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND

GRID_UNITS_PER_SECOND = 25_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mlf_path", type=Path)
    parser.add_argument("reference_directory", type=Path)
    arguments = parser.parse_args()
    errors = []
    alignments = read_mlf_by_stem(arguments.mlf_path)
    for name, words in alignments.items():
        path = arguments.reference_directory / f"{name.replace('_', '/')}.align"
        rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
        reference_times = np.array([row[:2] for row in rows if row[2] not in ("sil", "sp")], float)
        hypothesis_times = np.array([(word.start, word.end) for word in words])
        differences = (
            hypothesis_times / HTK_TIME_UNITS_PER_SECOND - reference_times / GRID_UNITS_PER_SECOND
        )
        errors += [*np.abs(differences).ravel()]
    errors_ms = 1000 * np.array(errors)
    print(
        f"{len(alignments)} clips, {len(errors)} word starts and ends: "
        f"median {np.median(errors_ms):.0f} ms, {np.mean(errors_ms <= 40):.0%} within 40 ms"
    )


if __name__ == "__main__":
    main()
