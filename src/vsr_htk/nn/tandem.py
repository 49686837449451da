"""Inference for the tandem networks (`definitions.build_tandem`).

A network scores the classes of `features.targets`; the HMMs model a projection of the scores.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vsr_htk.nn.architectures import Architecture
from vsr_htk.nn.inference import OnnxNetwork
from vsr_htk.nn.roi_sequence import RoiSequence, View

PRETRAINED_WEIGHTS_PATH = Path(__file__).with_name("pretrained.npz")


def read_pretrained_arrays() -> dict[str, np.ndarray]:
    """Return the shipped float16 weights of the architecture `PRETRAINED`."""
    with np.load(PRETRAINED_WEIGHTS_PATH) as arrays:
        return dict(arrays)


def split_members(arrays: Mapping[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    """Group arrays named INDEX/NAME by INDEX."""
    members: dict[str, dict[str, np.ndarray]] = {}
    for path, array in sorted(arrays.items()):
        index, _, name = path.partition("/")
        members.setdefault(index, {})[name] = array
    return members


class TandemEnsemble:
    """An ensemble of tandem networks, from arrays named INDEX/LAYER.kernel and INDEX/LAYER.bias.

    With `mirror`, each network also scores the mirror image. Raises ValueError if a network's
    arrays have the wrong names or shapes.
    """

    def __init__(
        self, architecture: Architecture, arrays: Mapping[str, np.ndarray], mirror: bool = False
    ) -> None:
        members = split_members(arrays).values()
        self._networks = [OnnxNetwork(architecture.name, member) for member in members]
        self._input_size, self._mirror = architecture.input_size, mirror

    def compute_scores(self, rois: np.ndarray) -> np.ndarray:
        """Return each class's log probability minus the mean over the classes, averaged.

        The shape is (STEPS_PER_FRAME * frame_count, class_count).
        """
        inputs = RoiSequence(rois, self._input_size).compute_inputs(0, len(rois), View())
        views = [inputs, inputs[..., ::-1].copy()] if self._mirror else [inputs]
        logits = [network.predict(view)[0, 0] for network in self._networks for view in views]
        return np.mean([each - each.mean(axis=1, keepdims=True) for each in logits], axis=0)
