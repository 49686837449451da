"""Print a network's word accuracy on the dev sets, by corpus and speaker, without HMM training.

python tools/pretraining/evaluate.py DATASET_DIRECTORY WEIGHTS.npz
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from dataset import Dataset, read_dataset
from inference import generate_scores
from scoring import SlotDecoder


def print_dev_accuracy(dataset: Dataset, path: Path) -> None:
    decoder = SlotDecoder(dataset.select_clips("train"), dataset.pronunciations)
    accuracies = defaultdict(list)
    for clip, scores in generate_scores(dataset, dataset.select_clips("dev"), path):
        accuracy = np.mean(np.array(decoder.decode(scores)) == clip.words)
        accuracies[clip.corpus].append(accuracy)
        accuracies[f"{clip.corpus}/{clip.speaker}"].append(accuracy)
    print(path.stem, *(f"{key} {100 * np.mean(each):.1f}" for key, each in accuracies.items()))


if __name__ == "__main__":
    print_dev_accuracy(read_dataset(Path(sys.argv[1])), Path(sys.argv[2]))
