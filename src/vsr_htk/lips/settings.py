"""The recipe section for lip tracking. Lengths are in pixels of the 96x72 lip map."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vsr_htk.utils.settings import RecipePath, Section


class SnakeSettings(Section):
    kind: Literal["traditional", "wrapping", "pinching"] = Field(
        default="pinching",
        description="Snake type: Kass's, wrapping, or wrapping with pinching and cutting.",
    )
    force: Literal["gradient", "gaussian", "gvf"] = Field(
        default="gaussian",
        description="Image force: gradient, Gaussian-blurred gradient or gradient vector flow.",
    )
    blur: float = Field(
        default=2.0, gt=0, le=20, description="Standard deviation of the Gaussian force."
    )
    gvf_smoothness: float = Field(
        default=0.2, gt=0, le=10, description="Regularisation weight (mu) of gradient vector flow."
    )
    gvf_iterations: int = Field(
        default=60, ge=1, le=5000, description="Iterations of gradient vector flow."
    )
    points: int = Field(
        default=64, ge=16, le=1000, description="Number of snake points during fitting."
    )
    tension: float = Field(default=0.2, ge=0, le=100, description="Tension coefficient (alpha).")
    rigidity: float = Field(default=0.05, ge=0, le=100, description="Rigidity coefficient (beta).")
    gamma: float = Field(default=1.0, gt=0, le=100, description="Inverse step size (gamma).")
    weight: float = Field(
        default=4.0, ge=0, le=100, description="Weight of the image force (omega)."
    )
    pinch_every: int = Field(
        default=2, ge=1, le=100, description="Index interval between pinch points."
    )
    pinch_distance: float = Field(
        default=6.0, ge=0, le=100, description="Distance below which pinch points attract."
    )
    pinch_force: float = Field(
        default=0.3, ge=0, le=100, description="Magnitude of the pinching force."
    )
    cut_distance: float = Field(
        default=1.5, ge=0, le=100, description="Pinch point distance that triggers a cut."
    )
    iterations: int = Field(
        default=500, ge=1, le=100_000, description="Maximum iterations per frame."
    )
    tolerance: float = Field(
        default=0.02,
        ge=0,
        le=10,
        description="Convergence threshold on the largest displacement along a normal.",
    )
    warm_start: bool = Field(
        default=True, description="Initialise from the previous frame's contour."
    )


class ColourSettings(Section):
    hidden: tuple[Annotated[int, Field(ge=1, le=256)], Annotated[int, Field(ge=1, le=256)]] = Field(
        default=(15, 9), description="Units in the two hidden layers."
    )
    offset: int = Field(
        default=5, ge=1, le=30, description="Distance to the four neighbouring pixels."
    )
    blur: float = Field(
        default=2.0,
        gt=0,
        le=20,
        description="Standard deviation of the blur applied to the neighbouring pixels.",
    )
    epochs: int = Field(default=200, ge=1, le=100_000, description="Number of RPROP epochs.")
    frames: int = Field(
        default=200, ge=1, le=100_000, description="Maximum number of model-labelled frames."
    )
    pixels: int = Field(
        default=40_000, ge=100, le=5_000_000, description="Maximum number of training pixels."
    )
    seed: int = Field(
        default=0, ge=0, description="Seed for pixel sampling and the initial weights."
    )


class LipSettings(Section):
    classifier: Literal["robust", "colour"] | RecipePath = Field(
        default="robust",
        union_mode="left_to_right",
        description="`robust` (the shipped segmenter), `colour` (the thesis's network, fitted to "
        "the training videos) or a file from `vsr-htk lips train`.",
    )
    masks: RecipePath | None = Field(
        default=None,
        description="Your own labels for `colour`, instead of frames labelled by `robust`: "
        "a directory of images and masks, or a CSV file of contours.",
    )
    colour: ColourSettings = Field(
        default_factory=ColourSettings, description="The colour network and its training."
    )
    snake: SnakeSettings = Field(default_factory=SnakeSettings, description="Snake parameters.")

    @model_validator(mode="after")
    def _validate_masks(self) -> Self:
        if self.masks is not None and self.classifier != "colour":
            raise ValueError(f"masks requires `classifier: colour`, not `{self.classifier}`")
        return self
