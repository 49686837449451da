"""Time derivatives of feature vectors. Arrays have shape (frame_count, dimension)."""

from typing import Literal

import numpy as np
from pydantic import Field

from vsr_htk.features.transforms.splicing import shift_frames
from vsr_htk.utils.settings import Section

DeltaOrders = tuple[Literal[0, 1, 2], ...]


class DeltaSettings(Section):
    kind: Literal["regression", "difference"] = Field(
        default="regression",
        description="HTK's regression formula, or Cappelletta's difference F[i+1] - F[i-1].",
    )
    window: int = Field(
        default=2, ge=1, le=20, description="Half-width of the regression window, in frames."
    )
    after_interpolation: bool = Field(
        default=True,
        description="Compute deltas at `features.rate` instead of at the video frame rate.",
    )


def compute_deltas(vectors: np.ndarray, settings: DeltaSettings) -> np.ndarray:
    if settings.kind == "difference":
        return shift_frames(vectors, 1) - shift_frames(vectors, -1)
    lags = range(1, settings.window + 1)
    total = sum(lag * (shift_frames(vectors, lag) - shift_frames(vectors, -lag)) for lag in lags)
    return np.asarray(total) / (2 * sum(lag * lag for lag in lags))


def add_deltas(vectors: np.ndarray, orders: DeltaOrders, settings: DeltaSettings) -> np.ndarray:
    """Concatenate the derivatives in `orders`. Order 0 is `vectors` itself."""
    derivatives = [vectors]
    for _ in range(max(orders)):
        derivatives.append(compute_deltas(derivatives[-1], settings))
    return np.hstack([derivatives[order] for order in orders])
