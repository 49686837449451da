"""Eigenlips: the principal components of the ROI's pixels."""

import numpy as np
from pydantic import Field

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.extractors.base import Extractor, ExtractorSettings, TrainingData
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.transforms.projection import Projection, fit_pca


class PcaSettings(ExtractorSettings):
    components: int = Field(
        default=15, ge=1, le=1000, description="Number of eigenlips, fitted to training frames."
    )


class PcaExtractor(Extractor[PcaSettings]):
    settings_class = PcaSettings
    description = "The principal components of the ROI (eigenlips)."

    @property
    def dimension(self) -> int:
        return self.settings.components

    def fit(self, data: TrainingData) -> Arrays:
        return fit_pca(data.collect_samples(_flatten_rois), self.settings.components).to_arrays()

    def extract(self, inputs: SegmentInputs, arrays: Arrays) -> np.ndarray:
        return Projection.from_arrays(arrays)(_flatten_rois(inputs))


def _flatten_rois(inputs: SegmentInputs) -> np.ndarray:
    return inputs.rois.reshape(len(inputs.rois), -1)
