"""The parameters of an analysis."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """Thresholds for the criteria of Ramage 2013, section 2.1. The field names are JSON keys."""

    within: float = 70
    """C1: the minimum percentage of a class's inputs recognised inside it (the thesis's value)."""
    confoundedness: float = 25
    """C2: the minimum for a pair. The thesis sets no threshold, but calls 23.6 low."""
    directionality: float = 50
    """C3: the upper bound for a pair, from the thesis's Table 7.7."""
    pairs: float = 75
    """C2 and C3: the percentage of intra-class pairs that must pass, since counts are noisy."""
    inputs: int = 10
    """The minimum reference count for a class or phoneme to be tested."""
    level: float = 0.05
    """The significance level: family-wise over all maps, and of the recogniser against chance."""


@dataclass(frozen=True)
class AnalysisSettings:
    shuffles: int = 2000
    """The number of draws for each null distribution and each bootstrap interval."""
    seed: int = 0
    thresholds: Thresholds = Thresholds()
