import json
from pathlib import Path

import pandas as pd
import pysubs2
import pytest

from vsr_htk.transcription.output_files import TranscriptGuard
from vsr_htk.transcription.transcript import Token, Transcript
from vsr_htk.utils.errors import UsageError


def create_transcript(*words, warnings=()):
    tokens = [Token(word, index, index + 1.0, 0.75) for index, word in enumerate(words)]
    return Transcript(Path("clip.mp4"), len(words), {"words": tokens}, warnings)


def test_srt_has_no_html_entities():
    assert create_transcript("r&b", "<unk>").to_srt().splitlines()[2] == "r&b <unk>"


@pytest.mark.parametrize("word", ["<i>", "</S>", "a\\Nb"])
def test_srt_reader_shows_markup_as_text(word):
    (cue,) = pysubs2.SSAFile.from_string(create_transcript(word).to_srt(), "srt")
    assert cue.plaintext.replace("\u2060", "") == word


def test_formats_have_confidence_and_json_has_warnings():
    transcript = create_transcript("bin", warnings=("a second face talks",))
    values = json.loads(transcript.to_json())
    assert values["words"] == [{"text": "bin", "start": 0, "end": 1, "confidence": 0.75}]
    assert values["warnings"] == ["a second face talks"]
    assert transcript.to_text().endswith("bin  0.75\n")
    assert 'text = "0.75"' in transcript.to_textgrid().partition('name = "confidence"')[2]


def test_pandas_takes_transcript():
    table = pd.DataFrame(create_transcript("bin", "blue"))
    assert list(table.columns) == ["text", "start", "end", "confidence"]
    assert list(table.text) == ["bin", "blue"]


def test_repr_is_short_and_html_is_escaped():
    transcript = create_transcript(*["<b>"] * 5000, warnings=("<script>",))
    assert len(repr(transcript)) < 400 and "words: 5000" in repr(transcript)
    page = transcript._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page and "<script>" not in page
    assert "first 60 of 5000" in page


def test_guard_replaces_only_transcript_of_same_video(tmp_path):
    def write_transcript(video, text):
        guard = TranscriptGuard(tmp_path / "out", {"clip.txt": tmp_path / video}, [])
        guard.write_transcript("clip.txt", text)

    write_transcript("a/clip.mp4", "first")
    write_transcript("a/clip.mp4", "second")
    with pytest.raises(UsageError, match="transcript of another video"):
        write_transcript("b/clip.mp4", "third")
    assert (tmp_path / "out/clip.txt").read_text() == "second"
