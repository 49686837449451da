"""PCA and LDA projections. Samples have shape (sample_count, input_dimension)."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from vsr_htk.features.arrays import Arrays
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.settings import Section

_SAMPLES_PER_BLOCK = 4096


class LdaSettings(Section):
    context: int = Field(default=3, ge=0, le=15, description="Video frames spliced on each side.")
    dimension: int = Field(
        default=40, ge=1, le=500, description="Number of discriminant directions kept."
    )


class Projection(NamedTuple):
    mean: np.ndarray  # (input_dimension,)
    basis: np.ndarray  # (input_dimension, output_dimension)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return (samples - self.mean) @ self.basis

    def compose_with(self, following: Projection) -> Projection:
        """Return the projection that applies this one and then `following`."""
        shift = np.linalg.lstsq(self.basis.T, following.mean)[0]
        return Projection(self.mean + shift, self.basis @ following.basis)

    def to_arrays(self) -> Arrays:
        """Return the arrays under the names that model files use."""
        return {"mean": self.mean, "basis": self.basis}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Projection:
        return cls(arrays["mean"], arrays["basis"])


def fit_pca(samples: np.ndarray, component_count: int) -> Projection:
    from sklearn.decomposition import PCA

    sample_count, input_dimension = samples.shape
    if component_count == 0:
        return _create_projection(samples.mean(axis=0), np.zeros((input_dimension, 0)))
    if component_count > min(sample_count, input_dimension):
        raise VsrError(
            f"{component_count} principal components cannot be fitted to {sample_count} training "
            f"frames of dimension {input_dimension}."
        )
    pca = PCA(component_count, random_state=0).fit(samples)
    return _create_projection(pca.mean_, pca.components_.T)


def fit_lda(samples: np.ndarray, classes: np.ndarray, dimension: int) -> Projection:
    """Return the most discriminant directions, scaled to unit within-class variance.

    The output dimension is the minimum of `dimension`, the input dimension and class_count - 1.
    """
    from scipy.linalg import eigh

    _, class_indices, counts = np.unique(classes, return_inverse=True, return_counts=True)
    class_count = len(counts)
    if class_count < 2:
        raise VsrError(f"LDA needs at least 2 classes, but the alignments contain {class_count}.")
    mean = samples.mean(axis=0, dtype=np.float64)
    total_scatter = np.zeros((len(mean), len(mean)))
    for start in range(0, len(samples), _SAMPLES_PER_BLOCK):
        block = samples[start : start + _SAMPLES_PER_BLOCK] - mean
        total_scatter += block.T @ block
    class_means = [samples[class_indices == index].mean(axis=0) for index in range(class_count)]
    offsets = np.array(class_means) - mean
    between_scatter = (offsets.T * counts) @ offsets
    within_scatter = total_scatter - between_scatter
    # Deltas and interpolated frames are linear combinations of their neighbours, so the
    # within-class scatter is singular without regularisation.
    within_scatter += np.diag(1e-3 * np.diag(total_scatter) + 1e-9)
    _, directions = eigh(between_scatter / len(samples), within_scatter / len(samples))
    return _create_projection(mean, directions[:, ::-1][:, : min(dimension, class_count - 1)])


def _create_projection(mean: np.ndarray, basis: np.ndarray) -> Projection:
    return Projection(mean.astype(np.float32), basis.astype(np.float32, order="C"))
