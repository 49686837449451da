"""The utterances that a run cannot use, and the limit on their number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.settings import Section

LENGTH_STAGE = "length"
"""The stage that skips training utterances with fewer frames than states."""
EXCLUSION_STAGE = "exclusion"
"""The stage of utterances that their corpus marks as unusable. The limit does not count them."""
_MAX_LISTED_SKIPS = 20


class SkippingSettings(Section):
    """An utterance that cannot be used is skipped, and reported with its reason."""

    limit: float = Field(
        0.05, ge=0, le=1, description="The run stops if it would skip more than this fraction."
    )
    limit_counts_short: bool = Field(
        True,
        description="Whether training utterances with fewer frames than states count towards the "
        "limit. They are reported either way.",
    )


class SkipReason(NamedTuple):
    stage: str
    reason: str


SkipReasons = Mapping[str, SkipReason]
"""By utterance id."""


def label_skips(stage: str, reasons: Mapping[str, str]) -> SkipReasons:
    return {id_: SkipReason(stage, reason) for id_, reason in reasons.items()}


@dataclass(frozen=True)
class Skip:
    id: str
    set: str
    stage: str
    reason: str

    def __str__(self) -> str:
        return f"{self.id} ({self.set}, at {self.stage}): {self.reason}"


class SkipList:
    """Skips are kept by set: under resubstitution, one utterance is in both train and test."""

    def __init__(self, sets: Mapping[str, Sequence[str]], settings: SkippingSettings) -> None:
        self._sets = {name: set(ids) for name, ids in sets.items()}
        self._settings = settings
        self._skips: dict[tuple[str, str], Skip] = {}

    def is_skipped(self, subset: str, id_: str) -> bool:
        return (subset, id_) in self._skips

    def get_all(self) -> list[Skip]:
        return list(self._skips.values())

    def add_skips(self, reasons: SkipReasons, subsets: Sequence[str] | None = None) -> None:
        """Skip utterances in `subsets`, by default in every set. The first reason is kept."""
        for id_, (stage, reason) in reasons.items():
            for subset in subsets or self._sets:
                if id_ in self._sets[subset]:
                    self._skips.setdefault((subset, id_), Skip(id_, subset, stage, reason))

    def find_violation(self) -> tuple[str, list[Skip]] | None:
        """Return why the run must stop, with the skips that cause it: too many, or a whole set."""
        limit, total = self._settings.limit, len(set().union(*self._sets.values()))
        counted = {
            skip.id: skip
            for skip in self.get_all()
            if skip.stage != EXCLUSION_STAGE
            and (self._settings.limit_counts_short or skip.stage != LENGTH_STAGE)
        }
        if len(counted) > limit * total + 1e-9:
            message = (
                f"{len(counted)} of {total} utterances cannot be used, "
                f"over the limit of {100 * limit:g}% (skipping.limit)"
            )
            return message, list(counted.values())
        for subset, ids in sorted(self._sets.items()):
            skips = [skip for skip in self.get_all() if skip.set == subset]
            if ids and len(skips) == len(ids):
                return f"No utterance of the {subset} set can be used", skips
        return None

    def check_limit(self) -> None:
        if violation := self.find_violation():
            message, skips = violation
            lines = [f"{message}:", *map(str, skips[:_MAX_LISTED_SKIPS])]
            if (unlisted_count := len(skips) - _MAX_LISTED_SKIPS) > 0:
                lines.append(f"and {unlisted_count} more; `vsr-htk validate` lists them all")
            raise VsrError("\n  ".join(lines))
