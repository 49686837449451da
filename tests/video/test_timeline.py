"""Frames and samples are on the file's timeline, on which time 0 starts the earliest stream."""

import numpy as np
import pytest

from support.videos import encode_frame_index, make_uniform_image, write_image, write_recording
from vsr_htk.video.audio import read_audio
from vsr_htk.video.decode import read_frames, read_start_time, read_video_extent


def find_tone_times(path):
    """Return the time at which each tone starts."""
    loud_indices = np.flatnonzero(np.abs(read_audio(path, 16000)) > 0.25)
    return loud_indices[np.diff(loud_indices, prepend=-16000) > 1600] / 16000


def assert_frames_match(path, indices, times):
    frames = list(read_frames(path))
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-3)
    expected_levels = [encode_frame_index(index) for index in indices]
    assert [frame.to_grey().mean() for frame in frames] == pytest.approx(expected_levels, abs=3)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("suffix", ["avi", "asf", "mp4", "mkv", "ts"])
def test_reordered_frames_have_regular_times(tmp_path, suffix, codec):
    path = write_recording(tmp_path / f"a.{suffix}", range(25), codec=codec)
    start_time = read_start_time(path)
    assert start_time == 0 or suffix == "asf"
    assert_frames_match(path, range(25), start_time + np.arange(25) / 25)
    assert read_video_extent(path) == pytest.approx((start_time, start_time + 1), abs=0.05)


@pytest.mark.parametrize(
    ("suffix", "audio_codec"), [("mkv", "pcm_s16le"), ("mov", "pcm_s16le"), ("ts", "mp2")]
)
@pytest.mark.parametrize(("video_start", "audio_start"), [(0.4, 0), (0, 0.4), (5.4, 5), (5, 5.4)])
def test_late_stream_keeps_its_offset(tmp_path, suffix, audio_codec, video_start, audio_start):
    origin = min(video_start, audio_start)
    indices = range(round(25 * video_start), round(25 * video_start) + 25)
    audio_spans = [(audio_start, audio_start + 1)]
    path = tmp_path / f"a.{suffix}"
    write_recording(path, indices, audio_spans, origin + 0.7, audio_codec=audio_codec)
    start_time = read_start_time(path)
    assert start_time == pytest.approx(video_start - origin, abs=0.011)  # MP2 has a 10 ms delay.
    assert_frames_match(path, indices, start_time + np.arange(25) / 25)
    assert find_tone_times(path) - start_time == pytest.approx(
        [origin + 0.7 - video_start], abs=0.002
    )


def test_dropouts_do_not_shift_later_frames_or_samples(tmp_path):
    indices = [*range(10), *range(18, 50)]
    path = write_recording(tmp_path / "a.mkv", indices, [(0, 0.3), (0.8, 2)], tone_time=1.5)
    assert_frames_match(path, indices, np.array(indices) / 25)
    assert find_tone_times(path) == pytest.approx([1.5], abs=0.002)
    assert len(read_audio(path, 16000)) == pytest.approx(32000, abs=16)


def test_audio_stays_with_video_across_clock_restarts(tmp_path):
    part = write_recording(tmp_path / "a.ts", range(25), [(0, 1)], audio_codec="mp2")
    (tmp_path / "b.ts").write_bytes(part.read_bytes() * 4)
    times = np.array([frame.time for frame in read_frames(tmp_path / "b.ts")])
    assert len(times) == 100
    assert times[-1] == pytest.approx(4, abs=0.3)
    assert find_tone_times(tmp_path / "b.ts") - times[::25] == pytest.approx([0.5] * 4, abs=0.031)


@pytest.mark.parametrize(
    ("names", "expected_indices"),
    [
        (["f1", "f2", "f3", "f6", "f7"], [0, 1, 2, 5, 6]),
        (["s2_0100", "s2_0105", "s2_0110", "s2_0120"], [0, 1, 2, 4]),
        (["0", "33", "67", "100", "167"], [0, 1, 2, 3, 5]),
        (["a1", "a2", "b7", "b9"], [0, 1, 2, 3]),
        (["1", "1_smiling", "4"], [0, 1, 2]),
    ],
)
def test_missing_image_leaves_a_gap(tmp_path, names, expected_indices):
    for name in names:
        write_image(tmp_path / f"{name}.png", make_uniform_image(0, 8, 8))
    frames = list(read_frames(tmp_path, 10))
    assert [frame.index for frame in frames] == expected_indices
    assert [frame.time for frame in frames] == pytest.approx(np.array(expected_indices) / 10)
    assert sum(frame.error_count for frame in frames) == expected_indices[-1] + 1 - len(names)
    assert read_video_extent(tmp_path, 10) == pytest.approx((0, (expected_indices[-1] + 1) / 10))
