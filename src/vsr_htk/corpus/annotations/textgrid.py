"""Praat TextGrid files, in the long or the short text format."""

import re
from pathlib import Path

from praatio.utilities.constants import INTERVAL_TIER
from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from vsr_htk.corpus.annotations.cue import Cue, Tier
from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

# After an interval tier's class come the lines of its name, xmin, xmax and interval count.
_INTERVAL_COUNT = re.compile(r'"IntervalTier"\s*\n(?:.*\n\s*){3}\D*(\d+)')


def read_textgrid(path: Path) -> list[Tier]:
    """Return the interval tiers, without their empty intervals."""
    text = read_text(path)
    try:
        all_tiers = parseTextgridStr(text + "\n", includeEmptyIntervals=True)["tiers"]
        tiers = [
            Tier(tier["name"], [Cue(Span(float(a), float(b)), x) for a, b, x in tier["entries"]])
            for tier in all_tiers
            if tier["class"] == INTERVAL_TIER
        ]
    except (PraatioException, AttributeError, LookupError, ValueError) as error:
        cause = "is truncated, or is not a TextGrid that Praat saved as a text file"
        raise InputError(path, cause) from error
    read_count = sum(len(tier.cues) for tier in tiers)
    if read_count < (declared_count := sum(map(int, _INTERVAL_COUNT.findall(text)))):
        raise InputError(path, f"declares {declared_count} intervals, but has only {read_count}")
    return [tier._replace(cues=[cue for cue in tier.cues if cue.text.strip()]) for tier in tiers]
