"""The lip shape feature of Ramage 2013, section 4.10.

Contours have shape (frame_count, contour_count, point_count, 2).
"""

from pathlib import Path

import numpy as np
from pydantic import Field

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.extractors.base import (
    Extractor,
    ExtractorSettings,
    TrainingData,
    create_normalise_field,
)
from vsr_htk.features.inputs.resampling import CoordinateSystem, SegmentInputs
from vsr_htk.features.inputs.settings import ContourSpec, InputSpec, RegionSettings
from vsr_htk.features.transforms.normalisation import Normalisation, compute_mean_std
from vsr_htk.features.transforms.projection import Projection, fit_pca
from vsr_htk.lips.settings import LipSettings
from vsr_htk.utils.settings import RecipePath

# The model file format stores this array outside the extractor's own prefix.
_CALIBRATION_ARRAY = "calibration/statistics"


class ShapeSettings(ExtractorSettings):
    normalise: Normalisation = create_normalise_field("none")
    components: int = Field(
        default=58,
        ge=0,
        le=200,
        description="Number of principal components of the standardised contour points.",
    )
    inner: bool = Field(default=False, description="Use the inner contour as well as the outer.")
    coordinates: CoordinateSystem = Field(
        default="head",
        description="Measure points relative to the head pose, or in image pixels.",
    )
    calibration: RecipePath | None = Field(
        default=None,
        description="A video whose statistics standardise the points, instead of each video's own.",
    )
    lips: LipSettings = Field(default_factory=LipSettings, description="Lip contour tracking.")


class ShapeExtractor(Extractor[ShapeSettings]):
    settings_class = ShapeSettings
    description = "The size and principal components of the lip contours."

    @property
    def input_spec(self) -> InputSpec:
        return InputSpec(contours=ContourSpec(self.settings.lips, self.settings.inner))

    @property
    def dimension(self) -> int:
        return self.settings.components + (4 if self.settings.inner else 2)

    def validate_settings(self, region: RegionSettings) -> None:
        if self.settings.inner and self.settings.lips.classifier == "colour":
            raise ValueError(
                "`shape.inner` is set, but `shape.lips.classifier: colour` finds no inner contour; "
                "use `robust`"
            )

    def list_unused_keys(self) -> list[str]:
        return [] if self.settings.lips.classifier == "colour" else ["lips.colour"]

    def list_fit_files(self) -> list[Path]:
        return [self.settings.calibration] if self.settings.calibration else []

    def fit(self, data: TrainingData) -> Arrays:
        coordinate_system, calibration = self.settings.coordinates, None
        arrays = {}
        if self.settings.calibration:
            video = data.load_video(self.settings.calibration)
            coordinates = _flatten_contours(video.compute_contours(coordinate_system))
            calibration = arrays[_CALIBRATION_ARRAY] = np.array(compute_mean_std(coordinates))
        samples = data.collect_samples(
            lambda inputs: standardise_contours(
                inputs.compute_contours(coordinate_system), calibration
            )
        )
        return arrays | fit_pca(samples, self.settings.components).to_arrays()

    def extract(self, inputs: SegmentInputs, arrays: Arrays) -> np.ndarray:
        contours = inputs.compute_contours(self.settings.coordinates)
        projection = Projection.from_arrays(arrays)
        return compute_shape_vectors(contours, projection, arrays.get(_CALIBRATION_ARRAY))

    def encode_arrays(self, arrays: Arrays) -> Arrays:
        projection_arrays = Projection.from_arrays(arrays).to_arrays()
        return _select_calibration(arrays) | super().encode_arrays(projection_arrays)

    def decode_arrays(self, stored_arrays: Arrays) -> Arrays:
        return _select_calibration(stored_arrays) | super().decode_arrays(stored_arrays)


def standardise_contours(contours: np.ndarray, calibration: np.ndarray | None) -> np.ndarray:
    """Return the z-score of each coordinate, with shape (frame_count, coordinate_count).

    `calibration` has a row of means and a row of standard deviations. If it is None, they are
    computed from `contours`.
    """
    coordinates = _flatten_contours(contours)
    mean, std = compute_mean_std(coordinates) if calibration is None else calibration
    return (coordinates - mean) / std


def compute_shape_vectors(
    contours: np.ndarray, projection: Projection, calibration: np.ndarray | None
) -> np.ndarray:
    """Return each contour's width and height, followed by the principal components."""
    sizes = np.ptp(contours, axis=2).reshape(len(contours), -1)
    return np.hstack([sizes, projection(standardise_contours(contours, calibration))])


def _flatten_contours(contours: np.ndarray) -> np.ndarray:
    """Return one float64 row per frame: x0, y0, x1, y1 and so on."""
    return contours.reshape(len(contours), -1).astype(np.float64)


def _select_calibration(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if name == _CALIBRATION_ARRAY}
