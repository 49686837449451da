"""The tables and contact sheets that `lips track` writes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

from vsr_htk.lips import overlay
from vsr_htk.lips.contours import POINT_COUNT
from vsr_htk.lips.tracker import LipContours
from vsr_htk.runtime.jit import compile_cached
from vsr_htk.utils.files import replace_atomically
from vsr_htk.utils.sampling import StreamSampler
from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose

_CONTOUR_HEADER = ",".join(["frame,found", *(f"x{index},y{index}" for index in range(POINT_COUNT))])
_MISSING_CONTOUR = ",nan" * (2 * POINT_COUNT)
_MAX_FIELD_LENGTH = 22  # a comma, a sign, a point and the digits of an int64
_COMMA, _MINUS, _POINT, _ZERO = b",-.0"
_QUALITY_HEADER = "frame,time,found,flagged,quality"
_TILES_PER_SHEET = 8 * overlay.SHEET_COLUMNS

_TrackedFrame = tuple[Frame, MouthPose, LipContours]
FrameWriter = Callable[[Frame, LipContours], None]


def open_contour_table(path: Path, inner: bool = False) -> AbstractContextManager[FrameWriter]:
    def format_row(frame: Frame, lips: LipContours) -> str:
        return _format_contour_row(frame, lips, lips.inner if inner else lips.outer)

    return _open_table(path, _CONTOUR_HEADER, format_row)


def open_quality_table(path: Path) -> AbstractContextManager[FrameWriter]:
    return _open_table(path, _QUALITY_HEADER, _format_quality_row)


@contextmanager
def _open_table(
    path: Path, header: str, format_row: Callable[[Frame, LipContours], str]
) -> Iterator[FrameWriter]:
    """Yield a writer that streams rows to disk, so memory use is independent of video length."""
    with replace_atomically(path) as temporary_path, temporary_path.open("w", newline="") as file:
        print(header, file=file)
        yield lambda frame, lips: print(format_row(frame, lips), file=file)


def _format_contour_row(frame: Frame, lips: LipContours, contour: np.ndarray | None) -> str:
    if contour is None or not lips.found:
        return f"{frame.index},0{_MISSING_CONTOUR}"
    # The table starts at the right-most point, which on a tilted head may not be the corner.
    start = contour[:, 0].argmax()
    return f"{frame.index},1{format_fields(np.concatenate([contour[start:], contour[:start]]))}"


def format_fields(values: np.ndarray) -> str:
    """Return each finite value after a comma, with two decimals. `%.2f` takes far longer."""
    return _encode_fields(values.ravel()).tobytes().decode()


@compile_cached()
def _encode_fields(values: np.ndarray) -> np.ndarray:
    """Return the ASCII text of `format_fields`, which is filled from its end."""
    text = np.empty(_MAX_FIELD_LENGTH * len(values), np.uint8)
    index = len(text)
    for value in values[::-1]:
        remainder, length = abs(round(100 * value)), 0
        while remainder > 0 or length < 4:
            index, length = index - 1, length + 1
            if length == 3:
                text[index] = _POINT
            else:
                text[index], remainder = _ZERO + remainder % 10, remainder // 10
        if value < 0:
            index -= 1
            text[index] = _MINUS
        index -= 1
        text[index] = _COMMA
    return text[index:]


def _format_quality_row(frame: Frame, lips: LipContours) -> str:
    return f"{frame.index},{frame.time:.4f},{lips.found:d},{lips.flagged:d},{lips.quality:.2f}"


class SheetRow:
    """One row of a contact sheet: evenly sampled frames, then the lowest-quality frame."""

    def __init__(self) -> None:
        self._sample: StreamSampler[_TrackedFrame] = StreamSampler(overlay.SHEET_COLUMNS - 1)
        self._worst: list[_TrackedFrame] = []

    def add_frame(self, tracked: _TrackedFrame) -> None:
        self._sample.add(tracked)
        self._worst = [min([*self._worst, tracked], key=lambda s: (not s[2].flagged, s[2].quality))]

    def encode_tiles(self, name: str) -> list[bytes]:
        sample = self._sample.get_items()
        captioned = [(tracked, f"{name} #{tracked[0].index}") for tracked in sample]
        if len(sample) == 1:
            captioned = [(sample[0], name)]
        else:
            captioned += [(tracked, f"worst: #{tracked[0].index}") for tracked in self._worst]
        return [
            overlay.encode_image(overlay.draw_tile(*tracked, text), ".jpg")
            for tracked, text in captioned
        ]


def write_sheets(directory: Path, groups: list[list[bytes]]) -> None:
    # Full rows come first, so that single tiles of still images do not misalign them.
    tiles = [tile for group in sorted(groups, key=len, reverse=True) for tile in group]
    for number, start in enumerate(range(0, len(tiles), _TILES_PER_SHEET), start=1):
        images = [overlay.decode_image(tile) for tile in tiles[start : start + _TILES_PER_SHEET]]
        overlay.write_image(directory / f"{number:03d}.jpg", overlay.build_contact_sheet(images))
