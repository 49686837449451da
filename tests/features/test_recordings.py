"""Spans of a recording give the features of the separate clips, on the file's timeline."""

from dataclasses import replace

import numpy as np
import pytest

from support.videos import draw_talking_head, write_video
from vsr_htk.corpus.utterance import Span, Utterance
from vsr_htk.features.inputs.timeline import convert_to_file_times, convert_to_utterance_times
from vsr_htk.htk.labels import Label
from vsr_htk.runtime.cache import Cache
from vsr_htk.video import spans as spans_module

SPANS = {"late": Span(0.6, 1.2), "early": Span(0.0, 0.8), "inner": Span(0.2, 0.6)}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "a.mkv"
    return write_video(path, draw_talking_head()[0], codec="ffv1")


def list_utterances(video, spans=SPANS):
    return [Utterance(id_, "speaker", video, None, ("a",), span) for id_, span in spans.items()]


def test_spans_have_the_vectors_of_separate_clips(extract, recording, tmp_path, monkeypatch):
    clips = []
    for utterance in list_utterances(recording):
        first, stop = (round(25 * time) for time in utterance.span)
        images = draw_talking_head()[0][first:stop]
        video = write_video(tmp_path / f"{utterance.id}.mkv", images, codec="ffv1")
        clips.append(replace(utterance, video=video, span=None))
    opened_paths, read_frames = [], spans_module.read_frames

    def record_path(path, *arguments, **keywords):
        opened_paths.append(path)
        return read_frames(path, *arguments, **keywords)

    monkeypatch.setattr(spans_module, "read_frames", record_path)
    utterances = list_utterances(recording, SPANS | {"outside": Span(5, 6)})
    expected, actual = extract(clips), extract(utterances, Cache(tmp_path / "cache"))
    assert opened_paths.count(recording) == 1
    assert actual.start_times == {id_: span.start for id_, span in SPANS.items()}
    assert "5.00 to 6.00 s is outside the video" in actual.skip_reasons["outside"]
    for id_ in SPANS:
        assert np.array_equal(actual.load_vectors(id_), expected.load_vectors(id_))


@pytest.mark.parametrize("sets", ["files", "files+dct"])
def test_supplied_vectors_cover_the_span_or_the_recording(extract, recording, tmp_path, sets):
    frame_indices = np.arange(30.0)[:, None]
    np.save(tmp_path / "late.npy", frame_indices)
    np.save(tmp_path / "early.npy", frame_indices[:20])
    np.save(tmp_path / "inner.npy", frame_indices[:3])
    features = extract(list_utterances(recording), sets=sets, files={"root": tmp_path}, rate=25)
    assert features.load_vectors("late")[:, 0] == pytest.approx(np.arange(15, 30))
    assert features.load_vectors("early")[:, 0] == pytest.approx(np.arange(20))
    assert features.start_times == {"late": 0.6, "early": 0}
    assert "inner.npy" in features.skip_reasons["inner"]


def test_labels_are_converted_between_file_and_utterance_times(tmp_path):
    utterances = list_utterances(tmp_path, {"span": Span(10, 11), "late": None})
    start_times = {"span": 10.0, "late": 0.5}
    labels = [Label("sil", 0, 4_000_000), Label("a", 4_000_000, 10_000_000, word="a")]
    alignments = {"span": labels, "late": labels}
    on_file = convert_to_file_times(alignments, start_times)
    assert [each[1].start for each in on_file.values()] == [104_000_000, 9_000_000]
    assert convert_to_utterance_times(on_file, utterances, start_times) == alignments
    assert convert_to_utterance_times(alignments, utterances, start_times) == {
        "span": labels,
        "late": [Label("a", 0, 5_000_000, word="a")],
    }
