"""Construction of either lip classifier from a file or from its `arrays`."""

from functools import cache
from pathlib import Path

import numpy as np

from vsr_htk.lips.colour import ColourNetwork
from vsr_htk.lips.segmenter import Segmenter
from vsr_htk.lips.weights import Arrays, load_weights
from vsr_htk.utils.errors import InputError, VsrError

Classifier = Segmenter | ColourNetwork

ROBUST_WEIGHTS_PATH = Path(__file__).with_name("robust.npz")


@cache
def load_robust_classifier() -> Segmenter:
    """Return the segmenter with the shipped weights."""
    return Segmenter(load_weights(ROBUST_WEIGHTS_PATH))


def build_classifier(arrays: Arrays) -> Classifier:
    """Build the classifier that `arrays` describes. Raises VsrError if they are invalid."""
    try:
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"array {name!r} has values that are not finite")
        return ColourNetwork(arrays) if "offset" in arrays else Segmenter(arrays)
    except (LookupError, ValueError, TypeError) as error:
        raise VsrError(f"the lip classifier's weights are damaged ({error})") from error


def load_classifier(path: Path) -> Classifier:
    """Load a classifier file. Raises InputError if it is invalid."""
    arrays = load_weights(path)
    try:
        return build_classifier(arrays)
    except VsrError as error:
        raise InputError(path, str(error)) from error
