"""The decision on whether a confusion matrix shows visemes."""

from dataclasses import dataclass
from typing import Literal

from vsr_htk.analysis.chance import NullDistribution
from vsr_htk.analysis.criteria import Criteria
from vsr_htk.analysis.map_results import MapResult
from vsr_htk.analysis.recogniser_chance import RecogniserTest
from vsr_htk.analysis.settings import Thresholds
from vsr_htk.lang.viseme_map import Classes

MIN_SUBSTITUTIONS = 20

Answer = Literal["yes", "partly", "no", "undecided"]
UndecidedReason = Literal["too_few_substitutions", "recogniser_at_chance"]


@dataclass(frozen=True)
class Cut:
    """The clustered map of one size. The field names are JSON keys.

    `gap` is the decrease in overlap at the next merge, in percentage points.
    """

    size: int
    classes: Classes
    intra: int
    shuffled: NullDistribution
    family_p: float
    gap: float
    criteria: Criteria


@dataclass(frozen=True)
class Verdict:
    """The answer and its evidence. The field names are JSON keys.

    The answer is "yes" if a map beats chance and meets C1 to C3, "partly" if maps beat chance but
    none meets all three, and "no" if none beats chance. It is "undecided", whatever the maps show,
    if `reason` is set.

    `map` names the accepted map, or else the one nearest significance. `p` is the smallest adjusted
    p-value of all maps tested. `recogniser` is None below `MIN_SUBSTITUTIONS`.
    """

    answer: Answer
    map: str
    p: float
    above_chance: tuple[str, ...]
    thresholds: Thresholds
    reason: UndecidedReason | None
    recogniser: RecogniserTest | None


def _beats_chance(tested: MapResult | Cut, thresholds: Thresholds) -> bool:
    return tested.family_p is not None and tested.family_p <= thresholds.level


def _is_accepted(tested: MapResult | Cut, thresholds: Thresholds) -> bool:
    return _beats_chance(tested, thresholds) and tested.criteria.met == 3


def choose_cut(cuts: list[Cut], thresholds: Thresholds) -> Cut:
    """Return the cut with the largest gap among the accepted cuts, or else the significant ones.

    If no cut is significant, return the one with the smallest p-value.
    """
    candidates = [cut for cut in cuts if _is_accepted(cut, thresholds)] or [
        cut for cut in cuts if _beats_chance(cut, thresholds)
    ]
    if candidates:
        return max(candidates, key=lambda cut: cut.gap)
    return min(cuts, key=lambda cut: cut.shuffled.p or 1)


def decide_verdict(
    maps: dict[str, MapResult],
    cuts: list[Cut],
    recogniser: RecogniserTest | None,
    thresholds: Thresholds,
) -> Verdict:
    """Decide the verdict. `recogniser` is None if there are too few substitutions to test."""
    tested = [result for result in maps.values() if result.family_p is not None]
    accepted = [result for result in tested if _is_accepted(result, thresholds)]
    if accepted:
        closest = max(accepted, key=_compute_z_score)
    else:
        closest = min(
            tested,
            key=lambda result: (result.family_p, result.shuffled.p, -_compute_z_score(result)),
        )
    p = min(*(result.family_p or 1 for result in tested), *(cut.family_p for cut in cuts))
    answer: Answer = "yes" if accepted else "partly" if p <= thresholds.level else "no"
    reason: UndecidedReason | None = None
    if recogniser is None:
        answer, reason = "undecided", "too_few_substitutions"
    elif recogniser.p > thresholds.level:
        answer, reason = "undecided", "recogniser_at_chance"
    significant = tuple(result.name for result in tested if _beats_chance(result, thresholds))
    return Verdict(answer, closest.name, p, significant, thresholds, reason, recogniser)


def _compute_z_score(result: MapResult) -> float:
    """Return the map's intra-class count in standard deviations above chance."""
    return (result.intra - result.shuffled.mean) / max(result.shuffled.sd, 1)
