"""Frames that have no container: directories of images, and AVLetters' MATLAB files."""

from bisect import bisect_left
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import av
import numpy as np

from vsr_htk.utils.errors import InputError
from vsr_htk.video.container import open_media, select_stream
from vsr_htk.video.filters import DecodedFrame, filter_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.image_sequences import list_frame_files, number_frame_files
from vsr_htk.video.limits import MAX_PIXELS, check_duration


def read_image_sequence(
    directory: Path, frame_rate: float, max_seconds: float, start_time: float
) -> Generator[Frame]:
    """Yield a directory's images. A missing or unreadable one leaves a gap in time and index."""
    files = list_frame_files(directory)
    indices = number_frame_files(files)
    check_duration(directory, (indices[-1] + 1) / frame_rate, max_seconds)
    first = max(bisect_left(indices, start_time * frame_rate) - 1, 0)
    decoded_frames = _decode_images(files[first:], indices[first:], frame_rate, len(files) // 10)
    for frame in filter_frames(decoded_frames):
        yield replace(frame, index=round(frame.time * frame_rate))


def _decode_images(
    files: list[Path], indices: list[int], frame_rate: float, max_failure_count: int
) -> Iterator[DecodedFrame]:
    codecs: dict[str, av.VideoCodecContext] = {}  # Cached by suffix, since creation is slow.
    unreadable_files = []
    previous, expected_index = None, indices[0]
    for file, index in zip(files, indices, strict=True):
        try:
            if file.suffix not in codecs:
                codecs[file.suffix] = _create_image_decoder(file)
            packet = av.Packet(file.read_bytes() or b"\0")
            packet.is_keyframe = True  # Otherwise the PNG decoder adds the previous image to it.
            image = codecs[file.suffix].decode(packet)[0]
        except InputError, av.FFmpegError, OSError, IndexError:
            unreadable_files.append(file)
            if len(unreadable_files) > min(max_failure_count, len(files) - 1):
                raise InputError(unreadable_files[0], "the image is corrupt or too large") from None
        else:
            if previous:
                yield previous
            error_count = index - expected_index + image.is_corrupt
            previous, expected_index = (
                DecodedFrame(image, index / frame_rate, error_count),
                index + 1,
            )
    assert previous is not None
    yield previous._replace(error_count=previous.error_count + indices[-1] + 1 - expected_index)


def _create_image_decoder(file: Path) -> av.VideoCodecContext:
    with open_media(file) as container:
        name = select_stream(file, container.streams.video, "video").codec_context.name
    codec = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
    codec.options = {"max_pixels": str(MAX_PIXELS), "threads": "1"}
    return codec


def read_mat_frames(path: Path, frame_rate: float, max_seconds: float) -> Generator[Frame]:
    """Yield the frames of `vid`: grey levels in column-major order, with the shape in `siz`."""
    from scipy.io import loadmat

    try:
        variables = loadmat(path, variable_names=["vid", "siz"])
        height, width, frame_count = map(int, variables["siz"].ravel())
        images = variables["vid"].reshape((height, width, frame_count), order="F")
        if not (images.min() >= 0 and images.max() <= 255):
            raise ValueError("`vid` has values outside 0 to 255")
    except Exception as error:  # SciPy's parser raises many types for a corrupt file.
        expected = (
            "a MATLAB file with grey frames in `vid` and their height, width and count in `siz`"
        )
        raise InputError(path, f"it is not {expected} ({error})") from error
    check_duration(path, frame_count / frame_rate, max_seconds)
    for index, image in enumerate(np.moveaxis(images, 2, 0)):
        yield Frame(np.ascontiguousarray(image.round(), np.uint8), index, index / frame_rate)
