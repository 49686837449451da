"""Ablate grid-best on the dev set of GRID speaker s1, and score it on unseen speakers.

    python benchmarks/ablation.py DATA_DIRECTORY OUTPUT_DIRECTORY

DATA_DIRECTORY contains the corpus as grid/. The test set of s1 is never read. OUTPUT_DIRECTORY
keeps every run and their shared cache, so an interrupted script resumes.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from vsr_htk.analysis.bootstrap import compare_systems, summarise_scores
from vsr_htk.htk.scoring import Score, score
from vsr_htk.htk.strings import make_symbol
from vsr_htk.pipeline.train import train
from vsr_htk.utils.resources import RECIPE_DIRECTORY

BOOTSTRAP_SAMPLE_COUNT = 2000


class Variant(NamedTuple):
    name: str
    baseline: str | None
    """The variant that `overrides` is applied to. If None, `name` is a shipped recipe."""
    overrides: dict[str, Any]


NO_AUDIO = {"timed_labels.source": "none", "timed_labels.teach_features": False}
FOUR_NETWORKS = {"steps": 3000, "networks": 4, "mirror": False, "dilated": False, "mixup": 0}
VARIANTS = [
    Variant("grid-dct", None, {}),
    Variant("25 vectors a second", "grid-dct", {"features.rate": 25}),
    Variant("100 vectors a second", "grid-dct", {"features.rate": 100}),
    Variant("no normalisation", "grid-dct", {"features.dct.normalise": "none"}),
    Variant("variance normalised too", "grid-dct", {"features.dct.normalise": "mean-variance"}),
    Variant(
        "with shape", "grid-dct", {"features.sets": "dct+shape", "features.shape.components": 8}
    ),
    Variant("with the inner contour", "with shape", {"features.shape.inner": True}),
    Variant("start from audio alignments", "grid-dct", {"timed_labels.source": "audio"}),
    Variant("stacked frames with LDA", "start from audio alignments", {"features.learn": "lda"}),
    Variant("grid-best", None, {}),
    Variant(
        "four networks",
        "grid-best",
        {"features.tandem": FOUR_NETWORKS, "hmm.variance_floor": 0.5, "decode.phones.penalty": -20},
    ),
    Variant("50 vectors a second", "four networks", {"features.rate": 50}),
    Variant("the default variance floor", "four networks", {"hmm.variance_floor": 0.01}),
    Variant("one network", "four networks", {"features.tandem.networks": 1}),
    Variant("a third of the steps", "one network", {"features.tandem.steps": 1000}),
    Variant("no augmentation", "one network", {"features.tandem.augment": False}),
    Variant("no audio", "one network", NO_AUDIO),
]


class AblationStudy:
    def __init__(self, data_directory: Path, output_directory: Path, jobs: int | None) -> None:
        self.grid_directory = data_directory / "grid"
        self.output_directory = output_directory
        self.jobs = jobs

    def train_system(
        self, name: str, recipe: str, overrides: dict[str, Any], test_list: Path
    ) -> Path:
        """Train on s1's training list, decode `test_list`, and return the run directory."""
        overrides = {
            "corpus.root": str(self.grid_directory),
            "split.train": str(RECIPE_DIRECTORY / "splits/grid-s1-train.txt"),
            "split.dev": 0,
            "split.test": str(test_list),
            "decode.phones.grammar": "none",
        } | overrides
        run_directory = self.output_directory / make_symbol(name)
        cache_directory = self.output_directory / "cache"
        train(
            recipe,
            run_directory,
            overrides,
            engine="builtin",
            jobs=self.jobs,
            cache=cache_directory,
        )
        return run_directory

    def evaluate_variants(self) -> None:
        """Print a Markdown table of each variant's word accuracy and its gain over its baseline."""
        dev_list = RECIPE_DIRECTORY / "splits/grid-s1-dev.txt"
        systems: dict[str, tuple[str, dict[str, Any], Score]] = {}
        print("| System | Baseline | Word accuracy | Gain |\n|---|---|---|---|")
        for name, baseline, own_overrides in VARIANTS:
            recipe, inherited, baseline_score = systems[baseline] if baseline else (name, {}, None)
            overrides = inherited | own_overrides
            word_score = score_words(self.train_system(name, recipe, overrides, dev_list))
            systems[name] = recipe, overrides, word_score
            gain = format_gain(baseline_score, word_score) if baseline_score else ""
            accuracy = format_accuracy(word_score)
            print(f"| {name} | {baseline or ''} | {accuracy} | {gain} |", flush=True)

    def evaluate_unseen_speakers(self) -> None:
        """Print the word accuracy of the s1 systems on every other speaker."""
        videos = sorted(self.grid_directory.glob("s*/*.mp*"))
        ids = [f"{path.parent.name}/{path.stem}" for path in videos if path.parent.name != "s1"]
        test_list = self.output_directory / "other_speakers.txt"
        test_list.write_text("\n".join(ids))
        for recipe in ("grid-dct", "grid-best"):
            run_directory = self.train_system(f"{recipe} others", recipe, {}, test_list)
            accuracy = format_accuracy(score_words(run_directory))
            print(f"{recipe} on {len(ids)} clips of other speakers: {accuracy}")
            for speaker in sorted({id_.split("/")[0] for id_ in ids}):
                speaker_score = score_words(run_directory, f"{speaker}/")
                print(f"  {speaker}: {speaker_score.counts.accuracy:.1f}")


def score_words(run_directory: Path, id_prefix: str = "") -> Score:
    """Score the test utterances whose ids start with `id_prefix`."""

    def read_transcripts(directory_name: str) -> dict[str, list[str]]:
        lines = (run_directory / directory_name / "test.words.txt").read_text().splitlines()
        return {id_: words for id_, *words in map(str.split, lines) if id_.startswith(id_prefix)}

    return score(read_transcripts("references"), read_transcripts("hypotheses"))


def format_accuracy(word_score: Score) -> str:
    """Format the accuracy with its 95% bootstrap interval."""
    low, high = summarise_scores(
        word_score, BOOTSTRAP_SAMPLE_COUNT, include_chance=False
    ).accuracy_interval
    return f"{word_score.counts.accuracy:.1f} ({low:.1f} to {high:.1f})"


def format_gain(baseline_score: Score, word_score: Score) -> str:
    """Format the paired difference in accuracy with its 95% bootstrap interval."""
    comparisons = compare_systems(word_score, baseline_score, BOOTSTRAP_SAMPLE_COUNT)
    gain = next(comparison for comparison in comparisons if comparison.measure == "accuracy")
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(gain.difference, *gain.interval)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    study = AblationStudy(
        arguments.data_directory.resolve(), arguments.output_directory.resolve(), arguments.jobs
    )
    study.evaluate_variants()
    study.evaluate_unseen_speakers()


if __name__ == "__main__":
    main()
