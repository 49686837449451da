"""The interface of a feature extractor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from pydantic import Field, field_validator

from vsr_htk.features.arrays import Arrays, add_prefix, select_by_prefix
from vsr_htk.features.inputs.resampling import SegmentInputs
from vsr_htk.features.inputs.settings import InputSpec, RegionSettings
from vsr_htk.features.transforms.deltas import DeltaOrders
from vsr_htk.features.transforms.normalisation import Normalisation
from vsr_htk.utils.settings import Section


def create_normalise_field(default: Normalisation) -> Any:
    description = "Per-utterance normalisation of each value's mean, or its mean and variance."
    return Field(default=default, description=description)


def create_orders_field(*default: int) -> Any:
    description = "Derivative orders kept: 0 for static values, 1 for deltas, 2 for delta-deltas."
    return Field(default=default, min_length=1, description=description)


class ExtractorSettings(Section):
    """The keys that every extractor's recipe section has.

    Every field of a subclass needs a default: recipes and model files that predate an extractor
    have no section for it.
    """

    normalise: Normalisation = create_normalise_field("mean")
    orders: DeltaOrders = create_orders_field(0, 1, 2)

    @field_validator("orders")
    @classmethod
    def _sort_orders(cls, orders: DeltaOrders) -> DeltaOrders:
        return tuple(sorted(set(orders)))


class TrainingData(Protocol):
    """The argument of `Extractor.fit`. It gives no access to dev or test utterances."""

    def collect_samples(self, compute_rows: Callable[[SegmentInputs], np.ndarray]) -> np.ndarray:
        """Stack the 2-D `compute_rows(inputs)` of the training segments, subsampled if large."""

    def load_video(self, path: Path) -> SegmentInputs:
        """Return the inputs of a whole video that `Extractor.list_fit_files` names."""


class Extractor[Settings: ExtractorSettings](ABC):
    """Computes the static vectors of one feature set.

    The front end applies normalisation, deltas and interpolation to them. A subclass sets
    `settings_class` and `description`, and implements `dimension` and `extract`.
    """

    settings_class: ClassVar[type[ExtractorSettings]]
    description: ClassVar[str]
    """The description of the recipe section, for the reference manual."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings

    @property
    def input_spec(self) -> InputSpec:
        """The inputs that `fit` and `extract` read."""
        return InputSpec(rois=True)

    @property
    @abstractmethod
    def dimension(self) -> int | None:
        """The dimension of a static vector, or None if it depends on the data."""

    def validate_settings(self, region: RegionSettings) -> None:  # noqa: B027
        """Raise ValueError if the settings are unusable. Only selected extractors are checked."""

    def list_unused_keys(self) -> list[str]:
        """Return the dotted keys of this section that its other values make irrelevant."""
        return []

    def list_fit_files(self) -> list[Path]:
        """Return the files outside the corpus that `fit` reads, for its cache key."""
        return []

    def fit(self, data: TrainingData) -> Arrays:
        """Return the fitted arrays, which are cached, stored and passed to `extract`."""
        return {}

    @abstractmethod
    def extract(self, inputs: SegmentInputs, arrays: Arrays) -> np.ndarray:
        """Return static vectors of shape (frame_count, dimension)."""

    def get_frame_times(self, inputs: SegmentInputs) -> np.ndarray:
        """Return the time, in seconds, of each row that `extract` returns."""
        return inputs.times

    def encode_arrays(self, arrays: Arrays) -> Arrays:
        """Rename the result of `fit` to the names that a model file uses."""
        return add_prefix(self.name, arrays)

    def decode_arrays(self, stored_arrays: Arrays) -> Arrays:
        """Recover the result of `fit` from all of a front end's arrays."""
        return select_by_prefix(self.name, stored_arrays)
