from pathlib import Path

import numpy as np
import pytest

from vsr_htk.transcription.frames import wrap_images
from vsr_htk.utils.errors import VsrError

IMAGE = np.zeros((20, 30, 3), np.uint8)


@pytest.mark.parametrize(
    ("images", "frame_rate", "expected_message"),
    [
        ([IMAGE], None, "frame_rate=None"),
        ([IMAGE], float("nan"), "frame_rate=nan"),
        ([], 25, "there are no frames"),
        (IMAGE, 25, r"frame 0 has shape \(30, 3\)"),
        ([IMAGE.T], 25, r"frame 0 has shape \(3, 30, 20\)"),
        ([IMAGE / 255], 25, "frame 0 has dtype float64"),
        ([IMAGE, IMAGE[1:]], 25, r"frame 1 has shape \(19, 30, 3\), but frame 0"),
    ],
)
def test_invalid_frames_are_rejected(images, frame_rate, expected_message):
    with pytest.raises(VsrError, match=expected_message):
        list(wrap_images(images, frame_rate, Path("<frames>")))


def test_frames_survive_reuse_of_buffer():
    def fill_buffer():
        buffer = np.empty((20, 30, 1), np.uint8)
        for value in range(3):
            buffer[:] = value
            yield buffer

    frames = list(wrap_images(fill_buffer(), 10, Path("<frames>")))
    assert [(frame.time, frame.to_grey()[0, 0]) for frame in frames] == [(0, 0), (0.1, 1), (0.2, 2)]
