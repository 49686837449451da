"""The conversion from indices of feature vectors to seconds on a file's timeline."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from vsr_htk.transcription.confidence import ScoredSpan
from vsr_htk.transcription.transcript import Token, Transcript
from vsr_htk.utils.messages import format_truncated_list


class Timeline(NamedTuple):
    video: Path
    start_time: float
    frame_period: float
    frame_count: int

    def convert_to_time(self, frame: int) -> float:
        return round(self.start_time + frame * self.frame_period, 6)

    def format_spans(self, spans: Iterable[Iterable[int]]) -> str:
        """Format pairs of start and end frames as a list of times, for a message."""
        times = (map(self.convert_to_time, span) for span in spans)
        return format_truncated_list([f"{start:.1f} to {end:.1f} s" for start, end in times])

    def build_transcript(
        self, tiers: Mapping[str, Iterable[ScoredSpan]], warnings: Iterable[str]
    ) -> Transcript:
        convert = self.convert_to_time
        token_tiers = {
            name: [
                Token(text, convert(start), convert(end), round(confidence, 3))
                for text, start, end, confidence in spans
            ]
            for name, spans in tiers.items()
        }
        return Transcript(self.video, convert(self.frame_count), token_tiers, tuple(warnings))
