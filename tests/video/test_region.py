import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.video.frame import Frame
from vsr_htk.video.region import MouthPose, Region

REGION = Region(48, 32, 1.4, drop=0.1)


@given(st.floats(15, 200), st.floats(-3, 3))
def test_extracted_pixels_agree_with_coordinate_mapping(scale, angle):
    mouth = MouthPose(300.3, 290.6, scale, angle)
    x, y = REGION.to_frame([30, 12], mouth)
    rows, columns = np.ogrid[:600, :600]
    blob = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (scale / 10) ** 2)
    roi = REGION.cut(Frame(blob.round().astype(np.uint8)), mouth)
    centroid = (np.mgrid[:32, :48] * roi).sum(axis=(1, 2)) / roi.sum()
    assert centroid == pytest.approx([12, 30], abs=0.1)
    assert REGION.to_region([x, y], mouth) == pytest.approx([30, 12])


@given(st.floats(-500, 500), st.floats(-500, 500), st.floats(0.5, 3000), st.integers(1, 50))
def test_region_has_full_size_for_any_pose(x, y, scale, frame_height):
    frame = Frame(np.full((frame_height, frame_height + 3, 3), 77, np.uint8))
    roi = REGION.cut(frame, MouthPose(x, y, scale, 0.4), colour=True)
    assert np.array_equal(roi, np.full((32, 48, 3), 77))


def test_fine_texture_does_not_alias():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (600, 200))
    assert REGION.cut(Frame(stripes), MouthPose(300, 300, 200, 0)).std() < 3
