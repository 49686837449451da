"""Spans in a manifest, and subtitle, TextGrid and ELAN files as the source of utterances."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pympi import Eaf

from vsr_htk.corpus.read import read_corpus
from vsr_htk.corpus.settings import CorpusSettings, SplitSettings
from vsr_htk.corpus.spans import parse_time
from vsr_htk.corpus.split import split_corpus
from vsr_htk.htk.labels import Label
from vsr_htk.lang.textgrid import format_textgrid
from vsr_htk.utils.errors import VsrError

SRT = (
    "1\n00:00:01,000 --> 00:00:02,500\n{\\an8}<i>Bin</i> <font size=1>blue</font>\nat &amp;\n\n"
    "2\n00:01:02,500 --> 00:01:04,000\n- (sighs) lay red\n7\n"
)
VTT = (
    "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nfirst\n00:01.000 --> 00:02.500 align:start\n"
    "<v.loud Ann>Bin <c.x>blue</c> <00:02.000>at &amp;</v>\n\nNOTE check\nthis\n\n"
    "second cue\n00:01:02.500 --> 00:01:04.000\nlay red 7\n"
)
EXPECTED = {"talk/00001000-00002500": "Bin blue at &", "talk/00062500-00064000": "lay red 7"}
WORDS = [Label("Bin blue at &", 10**7, 25 * 10**6), Label("lay red 7", 625 * 10**6, 64 * 10**7)]
SHORT_TEXTGRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n64\n<exists>\n1\n"IntervalTier"\n'
    '"ann"\n0\n64\n3\n0\n1\n""\n1\n2.5\n"Bin blue at &"\n62.5\n64\n"lay red 7"'
)


def read_manifest(directory, text):
    (directory / "talk.mp4").touch()
    (directory / "clips.csv").write_text(text)
    return read_corpus(CorpusSettings(kind="manifest", root=directory / "clips.csv"))


def read_annotation(directory, name, content=None, tier="", encoding="utf-8"):
    if content is not None:
        (directory / name).write_text(content, encoding)
    return read_manifest(
        directory, f"id,speaker,video,annotation,tier\ntalk,ann,talk.mp4,{name},{tier}\n"
    )


def get_texts(corpus):
    return {utterance.id: utterance.text for utterance in corpus.utterances}


@pytest.mark.parametrize(
    "text", ["62.5", "62,5", "1:02.5", "01:02,500", "0:01:02.5", "62.5 s", "6.25E+01"]
)
def test_time_formats_give_equal_seconds(text):
    assert parse_time(text) == 62.5


@pytest.mark.parametrize("text", ["-1", "nan", "inf", "1:62", "1:61:00", "0:01:02:12", "62500ms"])
def test_invalid_time_is_rejected(text):
    with pytest.raises(ValueError, match="is not a time in seconds"):
        parse_time(text)


@pytest.mark.parametrize("headings", ["start;end", "Start time (s);End time (s)", "begin;stop"])
def test_span_columns_are_read(tmp_path, headings):
    rows = "a;ann;talk.mp4;hi;1,5;1:00\nb;ann;talk.mp4;hi;;\n"
    corpus = read_manifest(tmp_path, f"id;speaker;video;text;{headings}\n{rows}")
    assert [utterance.span for utterance in corpus.utterances] == [(1.5, 60), None]


@pytest.mark.parametrize(
    ("headings", "cells", "cause"),
    [
        ("start,end", "2,1", "line 2: end=1 is not after start=2"),
        ("start,duration", "2,1", "line 2: give both start and end"),
        ("start_ms,end_ms", "1,2", "replace the column 'start_ms'"),
        ("annotation,tier", "a.srt,", "must have no text"),
    ],
)
def test_invalid_span_is_rejected(tmp_path, headings, cells, cause):
    with pytest.raises(VsrError, match=cause):
        read_manifest(tmp_path, f"id,speaker,video,text,{headings}\na,ann,talk.mp4,hi,{cells}\n")


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.srt", SRT, "utf-8"),
        ("a.SRT", SRT.replace("\n", "\r\n"), "utf-16"),
        ("a.srt", SRT.replace("\n\n", "\n"), "utf-8"),
        ("a.srt", SRT.replace("\n", "\n\n"), "utf-8"),
        ("a.vtt", VTT, "utf-8-sig"),
        ("a.TextGrid", format_textgrid({"ann": WORDS, "notes": []}), "utf-16"),
        ("a.textgrid", SHORT_TEXTGRID, "utf-8"),
    ],
    ids=["srt", "windows", "no-empty-lines", "double-spaced", "vtt", "textgrid", "short-textgrid"],
)
def test_annotation_formats_give_equal_utterances(tmp_path, name, content, encoding):
    corpus = read_annotation(tmp_path, name, content, encoding=encoding)
    assert (get_texts(corpus), corpus.unusable_utterances) == (EXPECTED, [])
    assert [utterance.span for utterance in corpus.utterances] == [(1, 2.5), (62.5, 64)]


def test_elan_tier_is_selected_by_name_or_participant(tmp_path):
    document = Eaf()
    document.add_linked_file("talk.mp4", mimetype="video/mp4", time_origin=500)
    document.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    document.add_tier("speech", part="Ann")
    document.add_tier("german", "gloss", "speech")
    for start, text in zip((500, 62000), EXPECTED.values(), strict=True):
        document.add_annotation("speech", start, start + 1500, text)
    document.add_ref_annotation("german", "speech", 600, "blau")
    document.to_file(str(tmp_path / "a.eaf"))
    assert get_texts(read_annotation(tmp_path, "a.eaf", tier="ann")) == EXPECTED
    german = get_texts(read_annotation(tmp_path, "a.eaf", tier="German"))
    assert german == {"talk/00001000-00002500": "blau"}
    with pytest.raises(VsrError, match=r"several tiers.*'speech', 'german'"):
        read_annotation(tmp_path, "a.eaf")


def test_every_cue_of_a_voice_is_used_or_reported(tmp_path):
    texts = ["ANN: Yes.", "TOM: No.", "Who?", "[music]", "ANN: Hi.\nTOM: Hi.", "ANN: A [inaudible]"]
    content = "".join(f"00:00:0{n},000 --> 00:00:0{n},900\n{x}\n\n" for n, x in enumerate(texts))
    corpus = read_annotation(tmp_path, "a.srt", content, tier="Ann")
    assert list(get_texts(corpus).values()) == ["Yes."]
    causes = ["names no voice", "no speech", "several speakers", "not transcribed"]
    for unusable, cause in zip(corpus.unusable_utterances, causes, strict=True):
        assert cause in unusable.skip_reason
    assert corpus.excluded_ids == {"talk/00003000-00003900"}


def test_automatic_captions_lose_their_repeated_lines(tmp_path):
    content = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\n \nbin<00:01.500><c> blue</c>\n\n"
        "00:02.000 --> 00:02.010\nbin blue\n \n\n"
        "00:02.010 --> 00:03.000\nbin blue\nlay<00:02.500><c> red</c>\n"
    )
    corpus = read_annotation(tmp_path, "a.vtt", content)
    assert list(get_texts(corpus).values()) == ["bin blue", "lay red"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.srt", SRT.replace("00:01:04,000", "soon"), "line 7: expected a timing line"),
        ("a.srt", SRT.replace("00:01:02,500 --> 00:01:04,000\n", ""), "has no timing line"),
        ("a.srt", SRT.replace("00:00:01,000 --> 00:00:02,500\n", ""), "has no timing line"),
        ("a.vtt", VTT.replace("00:01:02.500 --> 00:01:04.000\n", ""), "has no timing line"),
        ("a.vtt", "WEBVTT\n", "contains no cue"),
        ("a.TextGrid", SHORT_TEXTGRID.partition("62.5")[0], "declares 3 intervals"),
        ("a.TextGrid", "ooBinaryFile", "is not a TextGrid"),
        ("a.eaf", "<ANNOTATION_DOCUMENT", "is not a valid ELAN file"),
        ("a.txt", SRT, "must end in"),
    ],
    ids=range(9),
)
def test_annotation_file_that_would_lose_cues_is_rejected(tmp_path, name, content, cause):
    with pytest.raises(VsrError, match=cause):
        read_annotation(tmp_path, name, content)


@given(
    st.sampled_from([("a.srt", SRT), ("a.vtt", VTT), ("a.TextGrid", SHORT_TEXTGRID)]),
    st.integers(0, 150),
    st.integers(0, 30),
    st.text('\n 0:,."<>-'),
)
def test_damaged_annotation_gives_valid_spans_or_vsr_error(tmp_path, file, start, length, text):
    name, content = file
    with suppress(VsrError):
        corpus = read_annotation(tmp_path, name, content[:start] + text + content[start + length :])
        assert all(0 <= each.span.start < each.span.end for each in corpus.utterances)


@pytest.mark.parametrize("name", ["talk.mp4", "talk/*", "talk"])
def test_split_selects_a_whole_recording(tmp_path, name):
    (tmp_path / "a.srt").write_text(SRT)
    rows = "talk,ann,talk.mp4,,a.srt\nclip,ann,clip.mp4,hi,\n"
    corpus = read_manifest(tmp_path, "id,speaker,video,text,annotation\n" + rows)
    split = split_corpus(corpus, SplitSettings(dev=0, test=[name]))
    assert (split["train"], split["test"]) == (["clip"], list(EXPECTED))
