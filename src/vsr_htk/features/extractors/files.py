"""User-supplied vectors, passed through at their own frame rate."""

import numpy as np
from pydantic import Field

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.extractors.base import (
    Extractor,
    ExtractorSettings,
    create_normalise_field,
    create_orders_field,
)
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.inputs.settings import InputSpec, RegionSettings, SuppliedSpec
from vsr_htk.features.transforms.deltas import DeltaOrders
from vsr_htk.features.transforms.interpolation import compute_frame_centres
from vsr_htk.features.transforms.normalisation import Normalisation
from vsr_htk.utils.settings import RecipePath


class FileSettings(ExtractorSettings):
    normalise: Normalisation = create_normalise_field("none")
    orders: DeltaOrders = create_orders_field(0)
    root: RecipePath | None = Field(
        default=None,
        description="A directory with the vectors of each utterance: ID.npy, or an HTK "
        "parameter file ID.htk, ID.mfc or ID.fea.",
    )
    rate: float = Field(
        default=25.0,
        gt=0,
        le=1000,
        description="Frames per second of .npy files. HTK files state their own rate.",
    )


class FileExtractor(Extractor[FileSettings]):
    settings_class = FileSettings
    description = "Vectors that you supply in files."

    @property
    def input_spec(self) -> InputSpec:
        assert self.settings.root is not None
        return InputSpec(supplied=SuppliedSpec(self.settings.root, self.settings.rate))

    @property
    def dimension(self) -> None:
        return None

    def validate_settings(self, region: RegionSettings) -> None:
        if self.settings.root is None:
            raise ValueError("the `files` set needs `files.root`")

    def extract(self, inputs: SegmentInputs, arrays: Arrays) -> np.ndarray:
        assert inputs.supplied is not None
        return inputs.supplied.vectors

    def get_frame_times(self, inputs: SegmentInputs) -> np.ndarray:
        supplied = inputs.supplied
        assert supplied is not None
        return compute_frame_centres(range(len(supplied.vectors)), 1 / supplied.frame_period)
