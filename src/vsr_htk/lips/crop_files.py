"""Export of one input's mouth crops, as arrays and as a video or an image."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np

from vsr_htk.lips.overlay import open_media_writer
from vsr_htk.utils.files import replace_atomically

CropWriter = Callable[[np.ndarray, np.ndarray, np.ndarray], None]


@contextmanager
def open_crop_writer(array_path: Path, preview_path: Path) -> Iterator[CropWriter]:
    """Yield a function that appends a block of frames, given as `rois`, `times` and `found`.

    `rois` is greyscale, of shape (frame_count, height, width). It is spooled to disk, so memory use
    is independent of the video's length.
    """
    time_blocks, found_blocks, roi_shape = [], [], [0, 0]
    array_path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as exit_stack:
        spool = exit_stack.enter_context(tempfile.TemporaryFile(dir=array_path.parent))
        write_preview = exit_stack.enter_context(open_media_writer(preview_path))

        def write_block(rois: np.ndarray, times: np.ndarray, found: np.ndarray) -> None:
            spool.write(rois.tobytes())
            roi_shape[:] = rois.shape[1:]
            time_blocks.append(times)
            found_blocks.append(found)
            for roi, time in zip(rois, times.tolist(), strict=True):
                write_preview(cv2.cvtColor(roi, cv2.COLOR_GRAY2RGB), time)

        yield write_block
        spool.flush()
        rois = np.memmap(spool, np.uint8, "r").reshape(-1, *roi_shape)
        with replace_atomically(array_path) as temporary_path:
            np.savez(
                temporary_path,
                rois=rois,
                times=np.concatenate(time_blocks),
                found=np.concatenate(found_blocks),
            )
