"""The orthonormal 2-D DCT-II of the ROI, in zig-zag order."""

from functools import cache

import numpy as np
from pydantic import Field

from vsr_htk.features.arrays import Arrays
from vsr_htk.features.extractors.base import Extractor, ExtractorSettings
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.inputs.settings import RegionSettings
from vsr_htk.utils.errors import VsrError


class DctSettings(ExtractorSettings):
    coefficients: int = Field(
        default=44,
        ge=1,
        le=1000,
        description="Number of coefficients in zig-zag order, excluding the DC term.",
    )


class DctExtractor(Extractor[DctSettings]):
    settings_class = DctSettings
    description = "The 2-D DCT of the ROI."

    @property
    def dimension(self) -> int:
        return self.settings.coefficients

    def validate_settings(self, region: RegionSettings) -> None:
        if self.settings.coefficients >= region.width * region.height:
            raise ValueError(
                f"`dct.coefficients` ({self.settings.coefficients}) must be less than the pixel "
                f"count of `region` ({region.width}x{region.height})"
            )

    def extract(self, inputs: SegmentInputs, arrays: Arrays) -> np.ndarray:
        return compute_dct(inputs.rois, self.settings.coefficients)


def compute_dct(images: np.ndarray, coefficient_count: int) -> np.ndarray:
    """Map (image_count, height, width) to (image_count, coefficient_count).

    The DC term is omitted, because it encodes only brightness.
    """
    _, height, width = images.shape
    if coefficient_count >= height * width:
        raise VsrError(
            f"features.dct.coefficients={coefficient_count} must be less than the pixel count of "
            f"the {width}x{height} ROI."
        )
    rows, columns = compute_zigzag_indices(height, width)[1 : coefficient_count + 1].T
    row_basis = _compute_basis(height)[: rows.max() + 1]
    column_basis = _compute_basis(width)[: columns.max() + 1]
    return (row_basis @ images @ column_basis.T)[:, rows, columns]


@cache
def compute_zigzag_indices(height: int, width: int) -> np.ndarray:
    """Return (row, column) pairs in JPEG's order, with shape (height * width, 2)."""
    cells = [(row, column) for row in range(height) for column in range(width)]
    return np.array(sorted(cells, key=lambda cell: (sum(cell), cell[1 - sum(cell) % 2])))


@cache
def _compute_basis(size: int) -> np.ndarray:
    indices = np.arange(size)
    basis = np.sqrt(2 / size) * np.cos(np.pi * np.outer(indices, indices + 0.5) / size)
    basis[0] /= np.sqrt(2)
    return basis.astype(np.float32)
