"""A network's scores for whole clips of the pretraining set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from dataset import LABELS_PER_FRAME, STORED_HEIGHT, STORED_WIDTH, Clip, Dataset
from networks import load_network

from vsr_htk.nn.architectures import PRETRAINED, PRETRAINED_REGION, STEPS_PER_FRAME
from vsr_htk.nn.roi_sequence import RoiSequence, View

PRIOR_SCALE = 0.5
LENGTH_MULTIPLE = 16  # clips are padded to it, because JAX compiles each input shape


def generate_scores(
    dataset: Dataset, clips: list[Clip], path: Path
) -> Iterator[tuple[Clip, np.ndarray]]:
    """Yield each clip with its scaled log likelihoods: a row for each of its class labels."""
    classes = np.concatenate([clip.classes for clip in dataset.select_clips("train")])
    log_priors = np.log(np.bincount(classes, minlength=dataset.class_count) + 100)
    top = (STORED_HEIGHT - PRETRAINED_REGION["height"]) // 2
    left = (STORED_WIDTH - PRETRAINED_REGION["width"]) // 2
    network = load_network(path, None)
    for clip in clips:
        rois = dataset.rois[clip.frames, top:-top, left:-left]
        padded_length = len(rois) + -len(rois) % LENGTH_MULTIPLE
        inputs = RoiSequence(rois, PRETRAINED.input_size).compute_inputs(0, padded_length, View())
        logits = network.predict_on_batch(inputs)[0, 0, : STEPS_PER_FRAME * len(rois)]
        scores = logits - PRIOR_SCALE * log_priors
        yield clip, scores.repeat(LABELS_PER_FRAME // STEPS_PER_FRAME, axis=0)
