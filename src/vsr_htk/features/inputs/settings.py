"""Settings that specify the inputs of feature extractors."""

from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from vsr_htk.lips.settings import LipSettings
from vsr_htk.utils.settings import Section
from vsr_htk.video.settings import FaceSelection, LocatorSettings

MAX_ROI_SIDE = 128  # pixels


class RegionSettings(Section):
    span: float = Field(
        default=1.4, ge=0.3, le=4, description="ROI width, in distances between the eyes."
    )
    drop: float = Field(
        default=0.05,
        ge=-2,
        le=2,
        description="Offset of the ROI centre below the mouth centre, in the same unit.",
    )
    width: int = Field(default=48, ge=8, le=MAX_ROI_SIDE, description="ROI width in pixels.")
    height: int = Field(default=32, ge=8, le=MAX_ROI_SIDE, description="ROI height in pixels.")
    commonest_size: bool = Field(
        default=False,
        description="Scale ROIs to their most common size in the training videos (at most "
        f"{MAX_ROI_SIDE} pixels a side). `width` and `height` then give only the aspect ratio.",
    )
    use_whole_frame: bool = Field(
        default=True,
        description="With `locator.method: whole-frame`, resize the whole frame to the ROI. If "
        "false, `span` and `drop` select part of the frame, which counts as 1.5 units wide.",
    )


class ContourSpec(NamedTuple):
    """How lip contours are tracked. With `inner`, each frame also has an inner contour."""

    lips: LipSettings
    inner: bool


class SuppliedSpec(NamedTuple):
    """The directory of supplied vectors, and the frames per second of its .npy files."""

    root: Path
    rate: float


class InputSpec(NamedTuple):
    """The inputs that an extractor reads."""

    rois: bool = False
    contours: ContourSpec | None = None
    supplied: SuppliedSpec | None = None

    @property
    def needs_video(self) -> bool:
        return self.rois or self.contours is not None

    def merge(self, other: InputSpec) -> InputSpec:
        """Return the union of two specs, or raise ValueError if they conflict."""
        if self.contours and other.contours and self.contours != other.contours:
            raise ValueError("two of `sets` track lip contours with different settings")
        if self.supplied and other.supplied and self.supplied != other.supplied:
            raise ValueError("two of `sets` read supplied vectors with different settings")
        return InputSpec(
            self.rois or other.rois,
            self.contours or other.contours,
            self.supplied or other.supplied,
        )


class TrackingSettings(NamedTuple):
    """The settings that convert a video to a `MouthTrack`."""

    locator: LocatorSettings
    region: RegionSettings
    contours: ContourSpec | None

    def override_locator(
        self, face: FaceSelection | None = None, cropped: bool = False
    ) -> TrackingSettings:
        """Return the settings with another `face`, or for video that is `cropped` to the mouth."""
        method = "whole-frame" if cropped else self.locator.method
        locator = LocatorSettings.model_validate(
            self.locator.model_dump() | {"method": method, "face": face or self.locator.face}
        )
        return self._replace(locator=locator)
