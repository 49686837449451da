"""Time the analysis, and measure how often its verdict is right on matrices with a known answer.

python benchmarks/analysis.py [--matrices 200]
python benchmarks/analysis.py --runs RUN... [--matrices 200]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.planted import (
    convert_to_sets,
    draw_planted_matrix,
    draw_planted_transcripts,
    draw_random_classes,
    write_run,
)
from vsr_htk.analysis.bootstrap import summarise_scores
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.findings import study
from vsr_htk.analysis.matrix_chance import estimate_matrix_chance
from vsr_htk.analysis.recogniser_chance import compare_with_chance
from vsr_htk.analysis.settings import AnalysisSettings, Thresholds
from vsr_htk.analysis.transcript_files import score_files
from vsr_htk.htk.scoring import score
from vsr_htk.lang.published_maps import load_published_maps

SHUFFLE_COUNT = 200


def report_time(title, function):
    seconds = []
    for _ in range(3):
        start, cpu_start = time.perf_counter(), sum(os.times()[:4])
        function()
        seconds.append((time.perf_counter() - start, sum(os.times()[:4]) - cpu_start))
    wall, cpu = np.median(seconds, axis=0)
    print(f"{title}: {wall:.2f} s, {cpu:.2f} CPU s (medians of 3)")


def make_analyse_command(*arguments):
    program = Path(sys.executable).with_name("vsr-htk")
    return lambda: subprocess.run([program, "analyse", *arguments], check=True, capture_output=True)


def measure_speed(temporary_directory):
    transcripts = draw_planted_transcripts(draw_random_classes(np.random.default_rng(0)), 0.3, 8000)
    run_directory = write_run(temporary_directory / "run", {"phones": transcripts})
    report_time(
        "8,000 utterances with the page",
        make_analyse_command(run_directory, "--out", temporary_directory / "large"),
    )
    report_time("aligning 8,000 utterances", lambda: score(*transcripts).counts)
    joined = [
        {"all": [label for labels in side.values() for label in labels][:10_000]}
        for side in transcripts
    ]
    report_time("aligning one utterance of 10,000 labels", lambda: score(*joined).counts)


def measure_verdicts(title, matrix_count, planted, noise, label_counts):
    answers, recovered_count = Counter(), 0
    for seed in range(matrix_count):
        rng = np.random.default_rng([seed, planted, int(100 * noise)])
        classes = draw_random_classes(rng) if planted else {}
        confusion = draw_planted_matrix(rng, classes, noise, label_counts[seed % len(label_counts)])
        findings = study(
            confusion, (), [*load_published_maps().values()], AnalysisSettings(SHUFFLE_COUNT, seed)
        )
        answers[findings.verdict.answer] += 1
        clustered = convert_to_sets(group.members for group in findings.maps["clustered"].classes)
        recovered_count += clustered == convert_to_sets(classes.values())
    print(
        f"{title}: {dict(answers)}" + f"; classes exactly recovered in {recovered_count}" * planted
    )


def measure_chance_levels(run_directory, shuffle_count):
    """Compare the matrix estimate with the run's chance level, and test shuffled hypotheses."""
    scored = score_files(
        *(run_directory / side / "test.phones.txt" for side in ("references", "hypotheses"))
    )
    confusion = Confusion.from_pairs(scored.confusions)
    references, hypotheses = scored.extract_transcripts()
    scores = summarise_scores(scored, SHUFFLE_COUNT)
    print(f"{run_directory.name}: {compare_with_chance(confusion, scored)}")
    print(f"  mismatched utterances: {scores.chance_correct:.1f}, {scores.chance_accuracy:.1f}")
    without_insertions = replace(confusion, insertions=0 * confusion.insertions)
    for title, matrix in (("matrix", confusion), ("without insertions", without_insertions)):
        estimate = estimate_matrix_chance(matrix, len(references))
        print(f"  {title}: {estimate.correct:.1f}, {estimate.accuracy:.1f}")
    at_chance = Counter()
    for seed in range(shuffle_count):
        ids = np.random.default_rng([1, seed]).permutation(list(hypotheses)).tolist()
        shuffled = score(references, dict(zip(ids, hypotheses.values(), strict=True)))
        for utterances in (shuffled, None):
            result = compare_with_chance(
                Confusion.from_pairs(shuffled.confusions), utterances, seed
            )
            at_chance[result.method] += result.p > Thresholds().level
    print(f"  undecided, of {shuffle_count} shuffles of the hypotheses: {dict(at_chance)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrices", type=int, default=200, help="structureless; 0 for speed only")
    parser.add_argument("--runs", type=Path, nargs="+", help="measure these runs' chance levels")
    arguments = parser.parse_args()
    matrix_count = arguments.matrices
    if arguments.runs:
        for run_directory in arguments.runs:
            measure_chance_levels(run_directory, matrix_count)
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_speed(Path(temporary_directory))
    if matrix_count:
        measure_verdicts(
            "no structure, 2,000 or 10,000 labels", matrix_count, False, 0.5, (2000, 10_000)
        )
        for noise, label_count in ((0.12, 10_000), (0.12, 2000), (0.5, 10_000)):
            measure_verdicts(
                f"planted, {noise:.0%} noise, {label_count} labels",
                matrix_count // 10,
                True,
                noise,
                [label_count],
            )


if __name__ == "__main__":
    main()
