"""The published confusion matrices."""

from pathlib import Path
from typing import NamedTuple

from vsr_htk.analysis.matrix_chance import VIDTIMIT_PHONEMES_PER_UTTERANCE
from vsr_htk.analysis.outcome import Unit


class PublishedMatrix(NamedTuple):
    file: Path
    citation: str
    unit: Unit
    utterance_count: int
    """The number of test utterances, estimated where the source does not state it."""
    silence_label: str | None = None
    """The label that is scored at both ends of every utterance, if any."""


_DATA_DIRECTORY = Path(__file__).parent
_PAPER = "Cappelletta and Harte 2012, Phoneme-to-Viseme Mapping for Visual Speech Recognition"

MATRICES = {
    "ramage2013": PublishedMatrix(
        _DATA_DIRECTORY / "ramage2013.csv",
        "Ramage 2013, Disproving Visemes As The Basic Visual Unit Of Speech, Table 5.2",
        "phonemes",
        # The thesis states no count, so its 10,339 phonemes are divided by the corpus mean.
        round(10_339 / VIDTIMIT_PHONEMES_PER_UTTERANCE),
    ),
    "cappelletta2012_jeffers": PublishedMatrix(
        _DATA_DIRECTORY / "cappelletta2012_jeffers.csv", f"{_PAPER}, Figure 5", "visemes", 113, "S"
    ),
    "cappelletta2012_neti": PublishedMatrix(
        _DATA_DIRECTORY / "cappelletta2012_neti.csv", f"{_PAPER}, Figure 6", "visemes", 113, "S"
    ),
}
