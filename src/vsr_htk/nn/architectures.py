"""The layer sizes of the tandem networks, which `definitions.build_tandem` builds."""

from typing import NamedTuple

CHANNELS = 4  # of the input; see `RoiSequence.compute_inputs`
STEPS_PER_FRAME = 2  # output steps per video frame


class SpatialLayer(NamedTuple):
    """A convolution over one frame. With a stride of 1, it is added to its input."""

    kernel_size: int
    channels: int
    stride: int = 2


class Architecture(NamedTuple):
    name: str  # of its graph in `graphs/`
    input_size: tuple[int, int]  # height and width
    spatial_layers: tuple[SpatialLayer, ...]
    temporal_channels: int
    temporal_kernel_size: int
    dilations: tuple[int, ...]  # one for each convolution over time
    bottleneck_size: int


SMALL = Architecture(
    name="tandem",
    input_size=(40, 32),
    spatial_layers=(SpatialLayer(4, 16), SpatialLayer(3, 32), SpatialLayer(3, 64)),
    temporal_channels=128,
    temporal_kernel_size=5,
    dilations=(1, 1, 1),
    bottleneck_size=48,
)
DILATED = SMALL._replace(name="dilated", dilations=(1, 2, 3))
PRETRAINED = Architecture(
    name="pretrained",
    input_size=(48, 40),
    spatial_layers=(
        SpatialLayer(4, 32),
        SpatialLayer(3, 48),
        SpatialLayer(3, 64),
        SpatialLayer(3, 64, stride=1),
        SpatialLayer(3, 64, stride=1),
    ),
    temporal_channels=192,
    temporal_kernel_size=3,
    dilations=(1, 2, 4, 8, 1, 2, 4, 1),
    bottleneck_size=96,
)
# The frames per second and the `features.region` that it was trained on.
PRETRAINED_FRAME_RATE = 25.0
PRETRAINED_REGION = {"span": 1.2, "drop": 0.12, "width": 48, "height": 60}
