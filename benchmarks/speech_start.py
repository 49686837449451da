"""Compare the ways to start training, with `grid-dct` on 150 clips of GRID speaker s1.

    python benchmarks/speech_start.py GRID_DIRECTORY OUTPUT_DIRECTORY

Each model recognises and aligns the 100 dev clips. Boundaries are compared with GRID's own.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from vsr_htk.config.load import load_recipe
from vsr_htk.lang.textgrid import derive_word_labels
from vsr_htk.pipeline.execution import ExecutionOptions
from vsr_htk.pipeline.run_state import RunState
from vsr_htk.pipeline.stages import run_stages, select_stages
from vsr_htk.pipeline.train import load_checked_context
from vsr_htk.utils.resources import RECIPE_DIRECTORY

STARTS = {
    "flat": {"hmm.start": "flat"},
    "speech-audio": {},
    "speech-video": {},
    "timed-audio": {"timed_labels.source": "audio"},
}


def read_word_times(path):
    rows = map(str.split, path.read_text().splitlines())
    return [
        np.array(row[:2], float) / 25_000 for row in rows if row and row[2] not in ("sil", "sp")
    ]


def measure_start(name, grid_directory, output_directory):
    splits = RECIPE_DIRECTORY / "splits"
    overrides = {
        "corpus.root": grid_directory,
        "split.train": (splits / "grid-s1-train.txt").read_text().split()[::4],
        "split.dev": 0,
        "split.test": splits / "grid-s1-dev.txt",
        "decode.phones.grammar": "none",
    }
    recipe, directory = load_recipe("grid-dct", overrides | STARTS[name]), output_directory / name
    options = ExecutionOptions("builtin", 1, output_directory / "cache")
    with options.acquire_resources(directory, "train") as resources:
        context = load_checked_context(recipe, directory, resources)
        utterances = context.dataset.utterances
        if name == "speech-video":
            utterances |= {id_: replace(each, audio=None) for id_, each in utterances.items()}
        state = run_stages(select_stages(recipe), context, RunState())
        score = state.trainer.context.outputs.get_final_decodings()["test", "words"].score
        alignments = state.trainer.align_sets(state.models, ["test"])
    errors = np.array(
        [
            np.array([word[1:3] for word in derive_word_labels(speech)]) / 1e7
            - read_word_times(grid_directory / "alignments" / f"{id_}.align")
            for id_, labels in alignments.items()
            for speech in [[label for label in labels if label.name != "sil"]]
        ]
    )
    medians = np.median(abs(errors)), np.median(errors[:, 0, 0]), np.median(errors[:, -1, 1])
    print(
        f"| {name} | {score.counts.accuracy:.1f} |", *(f"{1000 * value:.0f} |" for value in medians)
    )


if __name__ == "__main__":
    print("| Start | Word accuracy | Median error, ms | Start of speech | End of speech |")
    for start_name in STARTS:
        measure_start(start_name, *(Path(path).absolute() for path in sys.argv[1:]))
