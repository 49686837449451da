"""Visualisation of tracked lips: overlays, close-up tiles and contact sheets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from vsr_htk.lips.tracker import LipContours
from vsr_htk.utils.files import replace_atomically, write_atomic
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region

TILE = Region(192, 144, 1.5)
SHEET_COLUMNS = 8

_OUTER_COLOUR, _FLAGGED_COLOUR, _INNER_COLOUR = (0, 255, 0), (255, 40, 40), (255, 230, 0)
_CAPTION_HEIGHT, _MAX_CAPTION_LENGTH = 16, 28
_TIME_BASE_HZ = 90_000

_ImageWriter = Callable[[np.ndarray, float], None]


def draw_overlay(frame: Frame, lips: LipContours) -> np.ndarray:
    """Return the RGB frame with its contours: green, or red with a border if flagged."""
    thickness = 1 + round(np.ptp(lips.outer[:, 0])) // 150
    return _draw_contours(frame.to_rgb().copy(), lips, lambda contour: contour, thickness)


def draw_tile(frame: Frame, mouth: MouthPose, lips: LipContours, caption: str) -> np.ndarray:
    """Return an RGB close-up of the mouth with its contours, above `caption`."""
    image = TILE.cut(frame, mouth, colour=True)
    _draw_contours(image, lips, lambda contour: TILE.to_region(contour, mouth), 1)
    image = np.pad(image, ((0, _CAPTION_HEIGHT), (0, 0), (0, 0)))
    text = caption.encode("ascii", "replace").decode()[-_MAX_CAPTION_LENGTH:]
    text_origin = (2, len(image) - 4)
    cv2.putText(
        image, text, text_origin, cv2.FONT_HERSHEY_SIMPLEX, 0.38, (255,) * 3, 1, cv2.LINE_AA
    )
    return image


def build_contact_sheet(tiles: Sequence[np.ndarray]) -> np.ndarray:
    column_count = min(SHEET_COLUMNS, len(tiles))
    cells = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % column_count)]
    return np.vstack(
        [np.hstack(cells[i : i + column_count]) for i in range(0, len(cells), column_count)]
    )


def encode_image(image: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def decode_image(content: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))[..., ::-1]


def write_image(path: Path, image: np.ndarray) -> None:
    write_atomic(path, encode_image(image, path.suffix))


def open_media_writer(path: Path) -> AbstractContextManager[_ImageWriter]:
    """Provide a function that writes an RGB image and its time in seconds to a PNG or MP4 file."""
    if path.suffix == ".png":
        return nullcontext(lambda image, _: write_image(path, image))
    return _open_video_writer(path)


@contextmanager
def _open_video_writer(path: Path) -> Iterator[_ImageWriter]:
    with replace_atomically(path) as temporary_path, av.open(str(temporary_path), "w") as container:
        stream = container.add_stream("h264", rate=25, options={"preset": "veryfast", "crf": "20"})
        codec = stream.codec_context
        codec.time_base, codec.thread_count = Fraction(1, _TIME_BASE_HZ), 1
        last_pts = -1

        def write_frame(image: np.ndarray, time: float) -> None:
            nonlocal last_pts
            if last_pts < 0:  # the encoder requires even dimensions
                codec.height, codec.width = (size + size % 2 for size in image.shape[:2])
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            last_pts = max(last_pts + 1, round(time * _TIME_BASE_HZ))
            frame.pts, frame.time_base = last_pts, codec.time_base
            container.mux(stream.encode(frame))

        yield write_frame
        container.mux(stream.encode())


def _draw_contours(
    image: np.ndarray,
    lips: LipContours,
    transform: Callable[[np.ndarray], np.ndarray],
    thickness: int,
) -> np.ndarray:
    colour = _FLAGGED_COLOUR if lips.flagged else _OUTER_COLOUR
    for contour, line_colour in ((lips.inner, _INNER_COLOUR), (lips.outer, colour)):
        if lips.found and contour is not None:
            points = np.round(transform(contour) * 16).astype(np.int32)
            cv2.polylines(image, [points], True, line_colour, thickness, cv2.LINE_AA, shift=4)
    if lips.flagged:
        cv2.rectangle(image, (0, 0), (image.shape[1] - 1, len(image) - 1), colour, 4)
    return image
