"""Named arrays of fitted parameters. A model file stores them as PREFIX/NAME."""

import numpy as np

Arrays = dict[str, np.ndarray]

LIP_WEIGHTS_PREFIX = "lips"
LDA_PREFIX = "lda"
AUDIO_LDA_PREFIX = "audio_lda"
BABBLE_ARRAY = "noise/babble"
TANDEM_NETWORKS_PREFIX = "tandem"
TANDEM_PROJECTION_PREFIX = "scores"
ADAPTATION_PREFIX = "adaptation"


def add_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def select_by_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays named PREFIX/NAME, keyed by NAME."""
    return {
        name.removeprefix(f"{prefix}/"): array
        for name, array in arrays.items()
        if name.startswith(f"{prefix}/")
    }
