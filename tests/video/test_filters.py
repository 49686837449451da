"""Orientation, interlacing, pixel shape and colour."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from support.videos import make_uniform_image, write_image, write_video
from vsr_htk.utils.errors import InputError
from vsr_htk.video.decode import read_frames

UPRIGHT = np.kron(np.array([[30, 90, 150], [210, 240, 60]], np.uint8), np.ones((16, 16), np.uint8))
SKIN = np.array([190, 130, 100])
# By EXIF orientation: the stored image, and the matrix (a, b, c, d) that displays it upright.
ORIENTATIONS = {
    1: (UPRIGHT, (1, 0, 0, 1)),
    2: (UPRIGHT[:, ::-1], (-1, 0, 0, 1)),
    3: (UPRIGHT[::-1, ::-1], (-1, 0, 0, -1)),
    4: (UPRIGHT[::-1], (1, 0, 0, -1)),
    5: (UPRIGHT.T, (0, 1, 1, 0)),
    6: (np.rot90(UPRIGHT), (0, 1, -1, 0)),
    7: (UPRIGHT[::-1, ::-1].T, (0, -1, -1, 0)),
    8: (np.rot90(UPRIGHT, -1), (0, -1, 1, 0)),
}


def write_planes(path, frames, codec="ffv1", options=None, matrix=None, **context_attributes):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, options=options)
        context = stream.codec_context
        context.width, context.height = frames[0].width, frames[0].height
        context.pix_fmt = frames[0].format.name
        for name, value in context_attributes.items():
            setattr(context, name, value)
        if matrix:
            a, b, c, d = (value << 16 for value in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path


def convert_grey(image):
    return av.VideoFrame.from_ndarray(image.copy(), format="gray").reformat(format="yuv420p")


def create_uniform_frame(rgb, red_weight, blue_weight, pixel_format, is_full_range=False):
    """Return a frame of the colour `rgb`, from 0 to 1, with the given luma weights."""
    luma = np.dot(rgb, [red_weight, 1 - red_weight - blue_weight, blue_weight])
    cb, cr = (rgb[2] - luma) / (2 - 2 * blue_weight), (rgb[0] - luma) / (2 - 2 * red_weight)
    gains, offsets = (
        ([255] * 3, [0, 128, 128]) if is_full_range else ([219, 224, 224], [16, 128, 128])
    )
    scale, dtype = (4, "<u2") if "10" in pixel_format else (1, "u1")
    frame = av.VideoFrame(32, 32, pixel_format)
    values = np.round((np.multiply([luma, cb, cr], gains) + offsets) * scale)
    for plane, value in zip(frame.planes, values, strict=True):
        np.frombuffer(plane, dtype)[:] = value
    return frame


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_display_matrix_is_applied(tmp_path, orientation):
    stored, matrix = ORIENTATIONS[orientation]
    path = write_planes(tmp_path / "a.mp4", [convert_grey(stored)] * 2, "libx264", matrix=matrix)
    first, second = (frame.to_grey()[8::16, 8::16] for frame in read_frames(path))
    assert np.abs(np.array([first, second], int) - UPRIGHT[8::16, 8::16]).max() < 5


def test_exif_orientation_is_applied_to_each_image(tmp_path):
    for orientation, (stored, _) in ORIENTATIONS.items():
        path = write_image(tmp_path / f"{orientation}.jpg", np.dstack([stored] * 3))
        entry = struct.pack(">HHIHHI", 0x112, 3, 1, orientation, 0, 0)
        tag, content = b"Exif\0\0MM\0*\0\0\0\x08\0\x01" + entry, path.read_bytes()
        segment = b"\xff\xe1" + struct.pack(">H", len(tag) + 2) + tag
        path.write_bytes(content[:2] + segment + content[2:])
    frames = [*read_frames(tmp_path), *(next(read_frames(each)) for each in tmp_path.iterdir())]
    assert len(frames) == 16
    assert np.abs(np.array([frame.to_grey() for frame in frames], int) - UPRIGHT).max() < 5


def test_interlaced_video_is_deinterlaced_and_keeps_its_times(tmp_path):
    fields = np.full((5, 64, 32), 20, np.uint8)
    for index, image in enumerate(fields):
        image[::2, 4 * index : 4 * index + 4] = 240
    graph = av.filter.Graph()
    frames = list(map(convert_grey, fields))
    source = graph.add_buffer(frames[0], time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", "tff"), graph.add("buffersink")).configure()
    interlaced = [graph.vpush(frame) or graph.vpull() for frame in frames]
    options = {"flags": "+ildct+ilme", "qmax": "2"}
    frames = list(read_frames(write_planes(tmp_path / "a.mpg", interlaced, "mpeg2video", options)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 25)
    assert np.abs(np.diff(frames[2].to_grey()[8:-8].astype(int), axis=0)).max() < 30


def test_non_square_pixels_are_stretched(tmp_path):
    frames = [convert_grey(UPRIGHT[:, ::2])]
    path = write_planes(tmp_path / "a.mp4", frames, "libx264", sample_aspect_ratio=Fraction(2))
    grey = next(read_frames(path)).to_grey()
    assert grey.shape == UPRIGHT.shape
    assert np.abs(grey.astype(int) - UPRIGHT)[8::16, 8::16].max() < 5


def test_frames_keep_the_first_size_when_the_resolution_changes(tmp_path):
    parts = [
        write_video(
            tmp_path / f"{side}.ts", [make_uniform_image(90, side, side)] * 3, codec="libx264"
        )
        for side in (32, 64)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(read_frames(tmp_path / "a.ts"))
    assert len(frames) == 6
    assert len({frame.pixels.shape for frame in frames}) == 1


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le"])
@pytest.mark.parametrize("colour_range", [1, 2])
@pytest.mark.parametrize(
    ("colour_space", "weights"), [(6, (0.299, 0.114)), (1, (0.2126, 0.0722)), (9, (0.2627, 0.0593))]
)
def test_colour_is_independent_of_its_encoding(
    tmp_path, colour_space, weights, colour_range, pixel_format
):
    rgb = np.array([190, 80, 90])
    frames = [create_uniform_frame(rgb / 255, *weights, pixel_format, colour_range == 2)]
    path = write_planes(
        tmp_path / "a.mkv", frames, colorspace=colour_space, color_range=colour_range
    )
    frame = next(read_frames(path))
    assert frame.rgb()[16, 16] == pytest.approx(rgb, abs=3)
    for grey in (frame.grey(), frame.to_grey((3, 5, 20, 18)), frame.to_grey(downsampling=4)):
        assert grey.mean() == pytest.approx(114, abs=3)


def test_unsupported_colour_space_is_named_and_unused_tags_are_ignored(tmp_path):
    frames = [create_uniform_frame(SKIN / 255, 0.299, 0.114, "yuv422p10le")]
    frame = next(read_frames(write_planes(tmp_path / "a.mkv", frames, color_trc=9)))
    assert frame.to_rgb()[16, 16] == pytest.approx(SKIN, abs=3)
    with pytest.raises(InputError, match="colour space"):
        next(read_frames(write_planes(tmp_path / "b.mkv", frames, colorspace=14)))


def encode_pq(luminance):
    power = (luminance / 10000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


def encode_hlg(luminance):
    scene = (luminance / 1000) ** (1 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


@pytest.mark.parametrize(("transfer", "encode_signal"), [(16, encode_pq), (18, encode_hlg)])
def test_hdr_is_tone_mapped_to_its_sdr_colour(tmp_path, transfer, encode_signal):
    bt709_to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    luminances = [bt709_to_bt2020 @ (203 * (SKIN / 255) ** 2.4), np.full(3, 900.0)]
    frames = [
        create_uniform_frame(encode_signal(luminance), 0.2627, 0.0593, "yuv420p10le")
        for luminance in luminances
    ]
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 1}
    skin, highlight = read_frames(write_planes(tmp_path / "a.mkv", frames, **tags))
    assert skin.to_rgb()[16, 16] == pytest.approx(SKIN, abs=3)
    assert highlight.to_grey().min() > 250
