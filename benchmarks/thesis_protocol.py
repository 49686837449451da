"""Compares each choice of a sweep with the confusion matrix of Ramage (2013), as a Markdown table.

    vsr-htk sweep ramage2013-protocol --set corpus.root=VIDTIMIT --out SWEEP
    python benchmarks/thesis_protocol.py SWEEP

Distance is the sum of the absolute differences in H, S, D and I, in points of N. Rows is Pearson's
chi-square of the thesis's 39 row totals against the cell's, scaled to the same N. Trust is the
Spearman correlation of each phoneme's trustworthiness with the thesis's, and 100% lists the
phonemes whose every output is correct. All of these are at the thesis's penalty. For its
Figure 5.5, the last two columns give H at each penalty, and the change in S, D and I from the
lowest penalty to the highest.

--trained-only leaves the utterances that were too short for training out of the scores.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.matrix_files import read_confusion_csv
from vsr_htk.analysis.published.matrices import MATRICES
from vsr_htk.analysis.transcript_files import score_files
from vsr_htk.htk.scoring import Score
from vsr_htk.storage.results import read_results
from vsr_htk.storage.sweep_index import read_sweep_index

COLUMNS = [
    "Choice",
    "States",
    "N",
    "H",
    "S",
    "D",
    "I",
    "Accuracy",
    "Distance",
    "Rows",
    "Trust",
    "100%",
    "H by penalty",
    "Change in S, D, I",
]
THESIS_PENALTY = 20


def compute_shares(confusion):
    """Return H, S, D and I as percentages of N."""
    counts = confusion.counts
    return 100 * np.array([counts.H, counts.S, counts.D, counts.I]) / counts.N


def compute_row_totals(confusion):
    return confusion.matrix.sum(axis=1) + confusion.deletions


def compute_trustworthiness(confusion):
    """Return each phoneme's fraction of correct outputs, or NaN if it is never output."""
    output_counts = confusion.matrix.sum(axis=0) + confusion.insertions
    return confusion.matrix.diagonal() / np.where(output_counts, output_counts, np.nan)


def format_row(name, state_count, confusions_by_penalty, thesis):
    confusion = confusions_by_penalty[THESIS_PENALTY]
    curve = [compute_shares(each) for _, each in sorted(confusions_by_penalty.items())]
    shares, trust = compute_shares(confusion), compute_trustworthiness(confusion)
    expected_totals = compute_row_totals(confusion) * thesis.counts.N / confusion.counts.N
    chi_square = ((compute_row_totals(thesis) - expected_totals) ** 2 / expected_totals).sum()
    correlation = spearmanr(trust, compute_trustworthiness(thesis), nan_policy="omit").statistic
    cells = [
        *(name, state_count, confusion.counts.N),
        *(f"{value:.1f}" for value in (*shares, shares[0] - shares[3])),
        f"{np.abs(shares - compute_shares(thesis)).sum():.1f}",
        f"{chi_square:.0f}",
        f"{correlation:.2f}",
        " ".join(label for label, value in zip(thesis.labels, trust, strict=True) if value == 1),
        ", ".join(f"{point[0]:.1f}" for point in curve),
        ", ".join(f"{change:+.0f}" for change in (curve[-1] - curve[0])[1:]) * (len(curve) > 1),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def read_cell_confusion(directory, labels, trained_only):
    score = score_files(*(directory / f"{d}/test.phones.txt" for d in ("references", "hypotheses")))
    excluded_ids = {skip.id for skip in read_results(directory).skipped if trained_only}
    alignments = {id_: pairs for id_, pairs in score.alignments.items() if id_ not in excluded_ids}
    return Confusion.from_pairs(Score(alignments).confusions, labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--trained-only", action="store_true")
    options = parser.parse_args()
    thesis = read_confusion_csv(MATRICES["ramage2013"].file)
    print(f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")
    print(format_row("The thesis", "", {THESIS_PENALTY: thesis}, thesis))
    confusions, state_counts = defaultdict(dict), {}
    for cell in read_sweep_index(options.sweep).cells:
        directory = options.sweep / cell.folder
        confusion = read_cell_confusion(directory, thesis.labels, options.trained_only)
        name = cell.values["choice"]
        confusions[name][cell.values["decode.phones.penalty"]] = confusion
        state_counts[name] = read_results(directory).model.states
    for name, confusions_by_penalty in confusions.items():
        print(format_row(name, state_counts[name], confusions_by_penalty, thesis))


if __name__ == "__main__":
    main()
