import contextlib
import struct
import wave
import zlib

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from support.videos import draw_talking_head, make_uniform_image, write_image, write_video
from vsr_htk.utils.errors import InputError
from vsr_htk.video.audio import read_audio
from vsr_htk.video.decode import read_frames

BRIGHTNESS_RAMP = [make_uniform_image(20 + 4 * index) for index in range(50)]


def compute_mean_absolute_error(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.mp4", "mpeg4", "yuv420p"),
        ("a.mkv", "ffv1", "yuv444p10le"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.mpg", "mpeg1video", "yuv420p"),
        ("é 100%d: b.mov", "mpeg4", "yuv420p"),
    ],
)
def test_containers_decode_to_same_images_and_times(tmp_path, name, codec, pixel_format):
    images = draw_talking_head()[0][:6]
    frames = list(
        read_frames(write_video(tmp_path / name, images, codec=codec, pixel_format=pixel_format))
    )
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 25)
    assert compute_mean_absolute_error(frames[3].to_rgb(), images[3]) < 3
    assert compute_mean_absolute_error(frames[3].to_grey(), images[3] @ [0.299, 0.587, 0.114]) < 2


def test_box_conversion_equals_crop_of_full_frame(tmp_path):
    frame = next(read_frames(write_video(tmp_path / "a.mp4", draw_talking_head()[0][:2])))
    assert np.array_equal(frame.to_rgb((31, 40, 90, 101)), frame.to_rgb()[40:101, 31:90])
    assert np.array_equal(frame.to_rgb((0, 1, 160, 192)), frame.to_rgb()[1:])
    downsampled = frame.to_rgb()[40:120, 32:96].reshape(20, 4, 16, 4, 3).mean(axis=(1, 3))
    assert (
        compute_mean_absolute_error(frame.to_rgb((32, 40, 96, 120), downsampling=4), downsampled)
        < 2
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp"])
def test_image_with_odd_dimensions_is_one_frame(tmp_path, suffix):
    image = draw_talking_head()[0][0][:101, :77]
    (frame,) = read_frames(write_image(tmp_path / f"a{suffix}", image))
    assert compute_mean_absolute_error(frame.to_rgb(), image) < 3


def test_variable_frame_rate_timestamps_are_preserved(tmp_path):
    times = [0, 0.04, 0.08, 0.2, 0.21, 0.4]
    path = write_video(tmp_path / "a.mkv", BRIGHTNESS_RAMP[:6], times=times)
    assert [frame.time for frame in read_frames(path)] == pytest.approx(times)


def test_times_increase_across_timestamp_reset(tmp_path):
    segment = write_video(tmp_path / "a.mpg", BRIGHTNESS_RAMP[:10], codec="mpeg1video").read_bytes()
    (tmp_path / "b.mpg").write_bytes(segment + segment)
    times = [frame.time for frame in read_frames(tmp_path / "b.mpg")]
    assert times == pytest.approx(np.arange(20) / 25)


@pytest.mark.parametrize("declared_frame_count", [3, 5000])
def test_incorrect_header_frame_count_is_ignored(tmp_path, declared_frame_count):
    path = write_video(tmp_path / "a.avi", BRIGHTNESS_RAMP)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"strh") + 40, declared_frame_count)
    path.write_bytes(content)
    assert len(list(read_frames(path))) == len(BRIGHTNESS_RAMP)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_truncated_video_is_rejected(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8)
    muxer_options = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_video(tmp_path / name, noise, **muxer_options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated to"):
        list(read_frames(path))


def test_image_sequence_uses_natural_order_and_given_frame_rate(tmp_path):
    for index in range(12):
        write_image(tmp_path / str(index + 1), BRIGHTNESS_RAMP[index], ".jpg")
    (tmp_path / "Thumbs.db").write_text("x")
    (tmp_path / "._1.jpg").write_text("x")
    frames = list(read_frames(tmp_path, directory_frame_rate=30))
    assert [frame.to_grey().mean() for frame in frames] == pytest.approx(range(20, 68, 4), abs=1)
    assert frames[-1].time == pytest.approx(11 / 30)


def test_corrupt_images_are_skipped_up_to_ten_percent(tmp_path):
    paths = [write_image(tmp_path / f"f{index}.png", BRIGHTNESS_RAMP[index]) for index in range(12)]
    paths[4].write_bytes(b"")
    assert [frame.index for frame in read_frames(tmp_path)] == [0, 1, 2, 3, *range(5, 12)]
    paths[7].write_text("not an image")
    with pytest.raises(InputError, match=r"f4\.png"):
        list(read_frames(tmp_path))


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.mp4\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_playlist_is_rejected(tmp_path, playlist, name):
    write_video(tmp_path / "real.mp4", BRIGHTNESS_RAMP[:3])
    (tmp_path / name).write_text(playlist)
    with pytest.raises(InputError, match="not a media file"):
        list(read_frames(tmp_path / name))


def test_oversized_frame_is_rejected_before_decoding(tmp_path):
    path = write_image(tmp_path / "a.png", make_uniform_image(0))
    content = bytearray(path.read_bytes())
    struct.pack_into(">II", content, 16, 15000, 15000)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(InputError, match="million pixels"):
        list(read_frames(path))


def test_video_exceeding_max_seconds_is_rejected_before_first_frame(tmp_path):
    with pytest.raises(InputError, match="duration exceeds the limit"):
        next(read_frames(write_video(tmp_path / "a.mp4", BRIGHTNESS_RAMP), max_seconds=1))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    videos = [
        write_video(directory / f"a.{suffix}", BRIGHTNESS_RAMP[:8])
        for suffix in ("mp4", "mkv", "avi")
    ]
    return [*videos, write_image(directory / "a.jpg", draw_talking_head()[0][0])]


@given(st.integers(0, 3), st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=9))
def test_corrupt_file_has_increasing_times_or_is_rejected(samples, sample_index, changes):
    assert len(list(read_frames(samples[sample_index]))) == [8, 8, 8, 1][sample_index]
    content = bytearray(samples[sample_index].read_bytes())
    for relative_offset, byte in changes:
        content[int(relative_offset * len(content))] = byte
    path = samples[sample_index].with_stem("corrupt")
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        frames = list(read_frames(path))
        assert frames[0].to_rgb().ndim == 3
        assert (np.diff([frame.time for frame in frames]) > 0).all()


def test_audio_is_downmixed_and_resampled(tmp_path):
    tone = (8000 * np.sin(2 * np.pi * 440 * np.arange(32000) / 32000)).astype("<i2")
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 32000, 0, "NONE", ""))
        file.writeframes(np.repeat(tone, 2).tobytes())
    samples = read_audio(tmp_path / "a.wav", 16000)
    assert len(samples) == 16000
    assert np.abs(np.fft.rfft(samples)).argmax() == 440


def test_video_without_audio_stream_is_rejected(samples):
    with pytest.raises(InputError, match="no audio stream"):
        read_audio(samples[0], 16000)


def test_mat_file_is_read_in_column_major_order(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (3, 6, 8), np.uint8)
    columns = images.transpose(0, 2, 1).reshape(3, -1).T
    savemat(tmp_path / "a.mat", {"vid": columns, "siz": [6.0, 8.0, 3.0]})
    frames = list(read_frames(tmp_path / "a.mat"))
    assert np.array_equal([frame.to_grey() for frame in frames], images)
    assert [frame.time for frame in frames] == [0, 0.04, 0.08]
    for variables in ({"vid": columns}, {"vid": columns, "siz": [6, 8, 4]}):
        savemat(tmp_path / "a.mat", variables)
        with pytest.raises(InputError, match="`siz`"):
            list(read_frames(tmp_path / "a.mat"))


def test_damaged_frames_are_counted(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (10, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / "a.mkv", noise)
    assert sum(frame.error_count for frame in read_frames(path)) == 0
    with av.open(path) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux() if packet.size]
    content = bytearray(path.read_bytes())
    for (position, size), intact_count in ((packets[3], 500), (packets[9], 4)):
        content[position + intact_count : position + size] = bytes(size - intact_count)
    path.write_bytes(content)
    error_counts = [frame.error_count for frame in read_frames(path)]
    assert error_counts == [0, 0, 0, 1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("pixel_format", ["gray", "gray16be", "rgb24", "rgba", "pal8", "monob"])
def test_each_png_of_a_sequence_is_decoded_independently(tmp_path, pixel_format):
    images = 255 * np.random.default_rng(0).integers(0, 2, (3, 16, 16), np.uint8)
    for index, image in enumerate(images):
        encoder = av.CodecContext.create("png", "w")
        encoder.width, encoder.height, encoder.pix_fmt = 16, 16, pixel_format
        if pixel_format == "pal8":
            palette = np.repeat(np.arange(256, dtype=np.uint8)[::-1, None], 4, axis=1)
            frame = av.VideoFrame.from_ndarray((255 - image, palette), format="pal8")
        else:
            frame = av.VideoFrame.from_ndarray(image, format="gray")
        packets = encoder.encode(frame) + encoder.encode()
        (tmp_path / f"{index}.png").write_bytes(bytes(packets[0]))
    frames = [*read_frames(tmp_path), *read_frames(tmp_path / "2.png")]
    assert compute_mean_absolute_error(images[[0, 1, 2, 2]], [f.to_grey() for f in frames]) < 1
