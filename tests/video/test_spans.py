import numpy as np
import pytest

from support.videos import encode_frame_index, make_uniform_image, write_image, write_recording
from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError
from vsr_htk.video import spans as spans_module
from vsr_htk.video.decode import read_frames
from vsr_htk.video.spans import read_span, read_spans

FRAME_COUNT = 100


@pytest.fixture(scope="module", params=["mp4", "mkv", "ts", "avi", "h264", "images"])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / f"a.{request.param}"
    if request.param != "images":
        return write_recording(path, range(FRAME_COUNT))
    for index in range(FRAME_COUNT):
        write_image(path / f"{index}.bmp", make_uniform_image(encode_frame_index(index), 8, 8))
    return path


@pytest.fixture
def start_times(monkeypatch):
    """The `start_time` of every decoder that is opened."""
    times = []

    def record_start_time(*arguments, start_time):
        times.append(start_time)
        return read_frames(*arguments, start_time=start_time)

    monkeypatch.setattr(spans_module, "read_frames", record_start_time)
    return times


def assert_spans_match(path, spans):
    for span, frames in zip(spans, map(list, read_spans(path, spans, 25)), strict=True):
        indices = [index for index in range(FRAME_COUNT) if span.start <= index / 25 < span.end]
        assert [frame.index for frame in frames] == list(range(len(indices)))
        assert [frame.time for frame in frames] == pytest.approx(np.array(indices) / 25)
        expected_levels = list(map(encode_frame_index, indices))
        assert [frame.to_grey().mean() for frame in frames] == pytest.approx(expected_levels, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_spans_are_read_in_one_pass(recording, start_times, seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(60 * seed, 350, 6)
    ends = np.minimum(starts + rng.integers(5, 150, 6), 420)
    spans = sorted(map(Span, starts / 100, ends / 100, strict=True))
    assert_spans_match(recording, spans)
    assert start_times == [spans[0].start]


def test_overlap_that_exceeds_the_buffer_is_decoded_again(recording, start_times, monkeypatch):
    monkeypatch.setattr(spans_module, "_MAX_BUFFERED_BYTES", 4000)
    assert_spans_match(recording, [Span(0, 3.5), Span(2, 2.4), Span(2.4, 3)])
    assert start_times == [0, 2]


def test_decoding_starts_near_a_late_span(recording):
    first_time = next(read_frames(recording, start_time=3.5)).time
    assert 1.9 < first_time <= 3.5 or recording.suffix == ".h264"  # It has no timestamps.
    assert_spans_match(recording, [Span(3.5, 4)])


def test_span_outside_the_video_is_named_and_does_not_affect_others(recording):
    spans = [Span(0, 700), Span(1, 5), Span(3, 4.2), Span(50, 53)]
    outcomes = []
    for frames in read_spans(recording, spans, 25):
        try:
            outcomes.append(len(list(frames)))
        except InputError as error:
            outcomes.append(error.cause)
    assert outcomes == [
        "the span from 0.00 to 700.00 s exceeds the limit of 10 minutes",
        "the span from 1.00 to 5.00 s is outside the video, whose last frame is at 3.96 s",
        25,
        "the span from 50.00 to 53.00 s is outside the video, whose last frame is at 3.96 s",
    ]
    with pytest.raises(InputError, match=r"last frame is at 3\.96 s"):
        list(read_span(recording, spans[-1], 25))


@pytest.mark.parametrize("suffix", ["mkv", "mov"])
def test_span_before_a_late_video_is_named(tmp_path, suffix):
    path = write_recording(tmp_path / f"a.{suffix}", range(75, 100), [(0, 4)])
    assert len(list(read_span(path, Span(2.8, 3.4), 25))) == 10
    with pytest.raises(InputError, match=r"only from 3\.00 to 3\.96 s"):
        list(read_span(path, Span(2, 4), 25))
    with pytest.raises(InputError, match="contains no video frame"):
        list(read_span(path, Span(0, 2), 25))


def test_length_limit_applies_to_the_span_and_not_the_recording(tmp_path):
    path = write_recording(tmp_path / "a.mkv", [0, *range(20000, 20025)])
    assert len(list(read_span(path, Span(800, 801), 25, max_seconds=600))) == 25
    with pytest.raises(InputError, match="exceeds the limit of 10 minutes"):
        list(read_span(path, None, 25, max_seconds=600))
