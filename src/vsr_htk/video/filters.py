"""FFmpeg filters that make frames progressive, upright and SDR, with square pixels."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc
from numpy.typing import NDArray

from vsr_htk.video.frame import Chroma, Frame, Image

Filter = tuple[str, str]  # name, arguments

_FULL_RANGE_LUT = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)
_BT709, _UNSPECIFIED, _BT601 = 1, 2, (5, 6)  # Values of FFmpeg's AVColorSpace.

# FFmpeg expressions that map a signal, variable 0, to display luminance in cd/m2 (BT.2100).
_HDR_TRANSFER_FUNCTIONS = {
    ColorTrc.SMPTE2084: "st(0,pow(ld(0),1/78.84375));"
    "10000*pow(max(ld(0)-0.8359375,0)/(18.8515625-18.6875*ld(0)),1/0.1593017578125)",
    ColorTrc.ARIB_STD_B67: "1000*pow(if(lte(ld(0),0.5),ld(0)*ld(0)/3,"
    "(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)",
}
_REFERENCE_WHITE = 203  # cd/m2 (BT.2408)
_KNEE = 0.8  # Light above this fraction of reference white is compressed.
_BT2020_TO_BT709 = (
    "rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:"
    "br=-0.0182:bg=-0.1006:bb=1.1187"
)


class DecodedFrame(NamedTuple):
    """A decoder's output. `time` and `error_count` are those of `Frame`."""

    image: av.VideoFrame
    time: float
    error_count: int


class _InputFormat(NamedTuple):
    width: int
    height: int
    pixel_format: str
    colour_space: int
    colour_range: int
    transfer: int
    primaries: int
    is_interlaced: bool
    display_matrix: tuple[int, ...] | None


def filter_frames(
    decoded_frames: Iterable[DecodedFrame], size: tuple[int, int] | None = None
) -> Iterator[Frame]:
    """Yield one Frame for each decoded frame.

    A video has a `size`, (width, height) before orientation, to which every frame is scaled. With
    none, the frames are separate images that each keep their own size and orientation.
    """
    graph, display_matrix = None, None
    for index, decoded in enumerate(decoded_frames):
        image = decoded.image
        if index == 0 or size is None:
            display_matrix = _read_display_matrix(image)
        input_format = _InputFormat(
            image.width,
            image.height,
            image.format.name,
            image.colorspace,
            image.color_range,
            image.color_trc,
            image.color_primaries,
            image.interlaced_frame or bool(graph and graph.input_format.is_interlaced),
            display_matrix,
        )
        if graph is None or input_format != graph.input_format:
            if graph:
                yield from graph.flush_frames()
            graph = _FilterGraph(input_format, size or (image.width, image.height))
        yield from graph.push_frame(index, decoded)
    if graph:
        yield from graph.flush_frames()


class _FilterGraph:
    """Filters frames of one format. Frames that need no filter are not copied."""

    def __init__(self, input_format: _InputFormat, size: tuple[int, int]) -> None:
        self.input_format = input_format
        self._pending: deque[tuple[int, float, int]] = deque()  # The deinterlacer delays a frame.
        self._graph = None
        if filters := _list_filters(input_format, size):
            self._graph = graph = Graph()
            graph.threads = 1
            source = graph.add(
                "buffer",
                video_size=f"{input_format.width}x{input_format.height}",
                pix_fmt=input_format.pixel_format,
                time_base="1/1000",
                colorspace=str(input_format.colour_space),
                range=str(input_format.colour_range),
            )
            nodes = [graph.add(name, arguments or None) for name, arguments in filters]
            graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()

    def push_frame(self, index: int, decoded: DecodedFrame) -> list[Frame]:
        if self._graph is None:
            return [_wrap_image(decoded.image, index, decoded.time, decoded.error_count)]
        self._pending.append((index, decoded.time, decoded.error_count))
        decoded.image.pts = index
        # `scale` refuses some of these tags, although it does not convert by them here.
        decoded.image.color_trc = decoded.image.color_primaries = _UNSPECIFIED
        self._graph.vpush(decoded.image)
        return self._pull_frames(self._graph)

    def flush_frames(self) -> list[Frame]:
        if self._graph is None:
            return []
        self._graph.vpush(None)
        return self._pull_frames(self._graph)

    def _pull_frames(self, graph: Graph) -> list[Frame]:
        frames = []
        while self._pending:
            try:
                frames.append(_wrap_image(graph.vpull(), *self._pending.popleft()))
            except av.BlockingIOError, av.EOFError:
                break
        return frames


def _list_filters(source: _InputFormat, size: tuple[int, int]) -> list[Filter]:
    """Return filters whose output is RGB, or 8-bit 4:2:0 that `Frame` converts on demand."""
    filters = [("yadif", "deint=interlaced")] if source.is_interlaced else []
    if size != (source.width, source.height):
        filters.append(("scale", f"{size[0]}:{size[1]}:flags=bilinear"))
    output_format = "rgb24"
    if source.transfer in _HDR_TRANSFER_FUNCTIONS:
        filters += _list_tone_mapping_filters(source)
    elif source.pixel_format in ("yuv420p", "yuvj420p") and source.colour_space in (
        _BT709,
        _UNSPECIFIED,
        *_BT601,
    ):
        output_format = source.pixel_format
    filters += _list_orientation_filters(source.display_matrix)
    if filters or output_format != source.pixel_format:
        filters += [("scale", "flags=bilinear"), ("format", output_format)]
    return filters


def _list_tone_mapping_filters(source: _InputFormat) -> list[Filter]:
    """Convert HDR to BT.709, leaving colours below the knee as an SDR camera would record them.

    PyAV has no `zscale`, and `scale` takes 7 seconds to set up this conversion.
    """
    luminance = _HDR_TRANSFER_FUNCTIONS[ColorTrc(source.transfer)]
    to_linear = (
        f"st(0,val/maxval);st(1,({luminance})/{_REFERENCE_WHITE});"
        f"maxval*if(lt(ld(1),{_KNEE}),ld(1),1-pow(1-{_KNEE},2)/(ld(1)+1-2*{_KNEE}))"
    )
    to_gamma = "maxval*pow(val/maxval,1/2.4)"
    is_bt709 = source.primaries == ColorPrimaries.BT709
    return [
        ("format", "gbrp16le"),
        ("lutrgb", ":".join(f"{channel}='{to_linear}'" for channel in "rgb")),
        ("colorchannelmixer", "" if is_bt709 else _BT2020_TO_BT709),
        ("lutrgb", ":".join(f"{channel}='{to_gamma}'" for channel in "rgb")),
    ]


def _read_display_matrix(image: av.VideoFrame) -> tuple[int, ...] | None:
    """Return the upper left 2x2 of the display matrix. FFmpeg converts EXIF orientation to one."""
    side_data = image.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return None
    return tuple(np.frombuffer(memoryview(side_data), np.int32)[[0, 1, 3, 4]].tolist())


def _list_orientation_filters(display_matrix: tuple[int, ...] | None) -> list[Filter]:
    """The matrix (a, b, c, d) displays the pixel (x, y) at (a x + c y, b x + d y)."""
    if display_matrix is None:
        return []
    a, b, c, d = display_matrix
    degrees = round(math.degrees(math.atan2(b, a)))
    if degrees % 90:
        return [("rotate", f"{degrees}*PI/180")]
    filters = [("transpose", "cclock_flip")] if degrees % 180 else []
    x_scale, y_scale = (c, b) if filters else (a, d)
    if x_scale < 0:
        filters.append(("hflip", ""))
    if y_scale < 0:
        filters += [("vflip", ""), ("copy", "")]  # `vflip` alone gives a negative stride.
    return filters


def _wrap_image(image: av.VideoFrame, index: int, time: float, error_count: int) -> Frame:
    pixel_format = image.format.name
    if pixel_format == "rgb24":
        return Frame(np.asarray(image.to_ndarray(), np.uint8), index, time, error_count=error_count)
    luma, cb, cr = map(_view_plane, image.planes)
    is_full_range = pixel_format == "yuvj420p" or image.color_range == ColorRange.JPEG
    is_bt709 = image.colorspace == _BT709
    chroma = Chroma(cb, cr, _compute_rgb_matrix(is_full_range, is_bt709), is_bt709)
    return Frame(luma, index, time, chroma, None if is_full_range else _FULL_RANGE_LUT, error_count)


def _view_plane(plane: av.video.plane.VideoPlane) -> Image:
    shape, strides = (plane.height, plane.width), (plane.line_size, 1)
    return np.ndarray(shape, np.uint8, memoryview(plane), strides=strides)


@cache
def _compute_rgb_matrix(full_range: bool, bt709: bool) -> NDArray[np.float32]:
    """Return the matrix of shape (3, 4) that maps (Y, Cb, Cr, 1) to RGB."""
    red_weight, blue_weight = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    luma = np.array([red_weight, 1 - red_weight - blue_weight, blue_weight])
    rgb_to_ycbcr = np.array(
        [
            luma,
            ([0, 0, 1] - luma) / (2 - 2 * blue_weight),
            ([1, 0, 0] - luma) / (2 - 2 * red_weight),
        ]
    )
    gains = np.ones(3) if full_range else 255 / np.array([219, 224, 224])
    linear = np.linalg.inv(rgb_to_ycbcr) * gains
    offset = -linear @ [0 if full_range else 16, 128, 128]
    return np.column_stack([linear, offset]).astype(np.float32)
