"""The `timed_labels:` section of a recipe."""

from typing import Annotated, Literal

from pydantic import Field

from vsr_htk.plan.settings import Mixtures
from vsr_htk.utils.settings import RecipePath, Section


class TimedLabelSettings(Section):
    """Phoneme times for the training utterances, which replace the flat start."""

    source: Annotated[
        Literal["none", "audio", "corpus"] | RecipePath, Field(union_mode="left_to_right")
    ] = Field(
        "none",
        description="`audio` aligns the corpus's audio; `corpus` reads the phoneme times "
        "of `lombard-grid`; or your own timed MLF.",
    )
    audio_mixtures: Mixtures = Field((1, 2, 4), description="Mixtures of the audio monophones.")
    teach_features: bool = Field(
        False,
        description="Supervise learned features with these times, and train no bootstrap models.",
    )
