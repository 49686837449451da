"""Measure word confidence, and the report of a transcript that does not fit, on GRID sentences.

python benchmarks/confidence.py MODEL VIDEO...

The last six characters of each video's stem spell its sentence, as in GRID and Lombard GRID.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from vsr_htk import Lipreader
from vsr_htk.corpus.readers.grid import decode_sentence

CALIBRATION_BIN_COUNT = 10


def print_separation(title, rows):
    """`rows` has one (is_correct, confidence) per word."""
    is_correct, confidences = np.array(rows).T
    bins = np.minimum(confidences * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    calibration_error = np.abs(np.bincount(bins, confidences - is_correct)).sum() / len(rows)
    print(
        f"{title}: {len(rows)} words, {is_correct.mean():.1%} correct, mean confidence "
        f"{confidences.mean():.2f}, area under ROC {roc_auc_score(is_correct, confidences):.3f}, "
        f"expected calibration error {calibration_error:.3f}",
        flush=True,
    )


def compare_words(transcript, reference):
    pairs = zip(transcript, reference, strict=True)
    return [(token.text == word, token.confidence) for token, word in pairs]


def measure_recognition(lipreader, clips):
    """`clips` has one (name, vectors, reference) per video."""
    rows = [
        row
        for name, vectors, reference in clips
        for row in compare_words(lipreader.transcribe_vectors(vectors, name), reference)
    ]
    print_separation("Recognition", rows)


def measure_alignment(lipreader, clips):
    """Align each clip with its own sentence, another clip's, and the first half of its own."""
    rng, rows = random.Random(0), []
    is_reported = {"own sentence": [], "another sentence": [], "first half": []}
    for name, vectors, reference in clips:
        other = rng.choice([words for _, _, words in clips if words != reference])
        for kind, words in zip(is_reported, (reference, other, reference[:3]), strict=True):
            transcript = lipreader.align_vectors(vectors, " ".join(words), name)
            is_reported[kind].append(bool(transcript.warnings))
            if len(words) == len(reference):
                rows += compare_words(transcript, reference)
    print_separation("Alignment", rows)
    for kind, flags in is_reported.items():
        print(f"Reported as not fitting, {kind}: {sum(flags)} of {len(flags)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    arguments = parser.parse_args()
    lipreader = Lipreader(arguments.model)
    clips = [
        (str(video), lipreader.extract_features(video), decode_sentence(video.stem[-6:]))
        for video in arguments.videos
    ]
    measure_recognition(lipreader, clips)
    measure_alignment(lipreader, clips)


if __name__ == "__main__":
    main()
