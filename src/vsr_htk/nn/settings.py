"""The `features.tandem:` section of a recipe."""

from typing import Self

from pydantic import Field, model_validator

from vsr_htk.nn.architectures import DILATED, PRETRAINED, SMALL, Architecture
from vsr_htk.utils.settings import Section

SILENCE_CLASS = 0  # class index of silence
MAX_TRIPHONES = 400  # by default
MIN_WINDOW_LENGTH = 8  # frames


class TandemSettings(Section):
    pretrained: bool = Field(
        default=False,
        description="Fine-tune the shipped network, instead of training a smaller one from random "
        "weights. The default of `features.region` becomes the region that it was trained on.",
    )
    dilated: bool = Field(
        default=False,
        description="The network from random weights sees 13 video frames to each side instead of "
        "7, at the same cost. The pretrained one always sees 24.",
    )
    dimension: int = Field(
        default=60,
        ge=1,
        le=500,
        description="Number of principal components of the scores; at most 48 per network, or 96 "
        "if it is pretrained.",
    )
    steps: int = Field(
        default=1200,
        ge=0,
        le=1_000_000,
        description="Training steps, of 384 video frames each. With 0, the pretrained network is "
        "used unchanged, whatever `networks` is.",
    )
    window: int | None = Field(
        default=None,
        ge=MIN_WINDOW_LENGTH,
        le=384,
        description="Consecutive video frames in each training example, at most the median clip's "
        "length. If unset, 48 for the pretrained network and 32 otherwise.",
    )
    triphones: int = Field(
        default=MAX_TRIPHONES,
        ge=0,
        le=5000,
        description="The most frequent triphones, up to this number, get classes of their own. "
        "With 0 the network learns monophones, which suits an open vocabulary.",
    )
    augment: bool = Field(
        default=True,
        description="Augment with random shifts, scaling, mirroring, gain and masking.",
    )
    mixup: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="The fraction of training windows whose images and classes are blended with "
        "those of another window. It reduces overfitting in long training.",
    )
    networks: int = Field(
        default=1, ge=1, le=16, description="Ensemble size; the networks' scores are averaged."
    )
    mirror: bool = Field(
        default=False, description="Average the scores of each clip and of its mirror image."
    )
    seed: int = Field(
        default=0, ge=0, description="Seed for the initial weights, dropout and augmentation."
    )

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.steps == 0 and not self.pretrained:
            raise ValueError("`steps: 0` needs `pretrained: true`")
        return self

    @property
    def network_count(self) -> int:
        """Without training, the networks would be identical."""
        return self.networks if self.steps else 1

    @property
    def architecture(self) -> Architecture:
        if self.pretrained:
            return PRETRAINED
        return DILATED if self.dilated else SMALL
