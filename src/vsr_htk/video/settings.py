"""Recipe settings for video decoding and mouth localisation."""

from typing import Literal

from pydantic import Field

from vsr_htk.utils.settings import Section

MIN_MOUTH_MOTION = 0.1  # The value of `MouthPose.motion` below which a mouth is motionless.

FaceSelection = Literal["talking", "largest", "left", "right"]


class LocatorSettings(Section):
    method: Literal["face", "nostrils", "whole-frame"] = Field(
        default="face",
        description="`face` tracks the head. `nostrils` anchors the mouth region to the tracked "
        "nostrils, or to the head if they are lost. `whole-frame` is for video that is "
        "already cropped to the mouth.",
    )
    face: FaceSelection = Field(
        default="talking",
        description="Which face to track if there are several. `talking` selects the one with the "
        "most mouth motion, or the largest in a single image.",
    )
    max_gap: float = Field(
        default=1.0,
        ge=0,
        le=600,
        description="The maximum duration, in seconds, of a gap without a face across which the "
        "pose is interpolated. An utterance with a longer gap is skipped.",
    )
    folder_rate: float = Field(
        default=25.0,
        gt=0,
        le=1000,
        description="The frame rate, in Hz, of videos that are directories of images.",
    )
