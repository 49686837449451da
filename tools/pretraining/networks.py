"""The networks that pretraining builds: the shipped one, and the larger teacher."""

from pathlib import Path

import numpy as np

from vsr_htk.nn.architectures import PRETRAINED, SpatialLayer
from vsr_htk.nn.definitions import build_tandem, set_arrays

TEACHER = PRETRAINED._replace(
    name="teacher",
    spatial_layers=(
        SpatialLayer(4, 64),
        SpatialLayer(3, 128),
        SpatialLayer(3, 128, stride=1),
        SpatialLayer(3, 192),
        SpatialLayer(3, 192, stride=1),
        SpatialLayer(3, 192, stride=1),
        SpatialLayer(3, 256),
        SpatialLayer(3, 256, stride=1),
    ),
    temporal_channels=384,
    dilations=(1, 2, 4, 8, 1, 2, 4, 1, 2, 1),
    bottleneck_size=128,
)
ARCHITECTURES = {architecture.name: architecture for architecture in (PRETRAINED, TEACHER)}


def load_network(path: Path, window_length: int | None):
    """Return the Keras model of the weights at `path`, in the architecture that they fit."""
    arrays = np.load(path)
    *_, bottleneck_size, class_count = arrays["scores.kernel"].shape
    (architecture,) = (a for a in ARCHITECTURES.values() if a.bottleneck_size == bottleneck_size)
    network = build_tandem(architecture, class_count, window_length)
    set_arrays(network, arrays)
    network.trainable = False
    return network
