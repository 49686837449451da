"""Close-ups, and the false fixed points of the aligner."""

import cv2
import numpy as np
import pytest

from support.videos import draw_talking_head, transform_image
from vsr_htk.video import detect, face_track, verify
from vsr_htk.video.detect import detect_faces
from vsr_htk.video.frame import Frame
from vsr_htk.video.locate import locate
from vsr_htk.video.pose_network import find_nearby_face
from vsr_htk.video.settings import LocatorSettings

IMAGES = draw_talking_head()[0]


@pytest.fixture(scope="module")
def frame():
    return Frame(IMAGES[0])


@pytest.fixture(scope="module")
def mouth(frame):
    return detect_faces(frame)[0].pose


def assert_pose_is_close(pose, expected):
    assert abs(pose.centre - expected.centre) < 0.06 * expected.scale
    assert pose.scale == pytest.approx(expected.scale, rel=0.1)


@pytest.mark.parametrize(("shift", "factor"), [(-0.3j, 1.1), (0.3, 0.8), (0.25j, 1 + 0.25j)])
def test_network_converges_from_a_distant_pose(frame, mouth, shift, factor):
    assert_pose_is_close(find_nearby_face(frame, mouth.transform_pose(shift, factor)), mouth)


def test_correct_pose_is_confirmed_unchanged(frame, mouth):
    initial = mouth.transform_pose(0.1 - 0.1j)
    assert verify.verify_pose(frame, initial, mouth, False) == (mouth, False, True)


@pytest.mark.parametrize(
    ("shift", "factor"), [(-0.4j, 1), (0, 0.43)], ids=["nostrils as mouth", "nostrils as eyes"]
)
def test_false_fixed_point_is_corrected(frame, mouth, monkeypatch, shift, factor):
    monkeypatch.setattr(verify, "is_fixed_point", lambda *_: True)
    false_pose = mouth.transform_pose(shift, factor)
    assert_pose_is_close(verify.verify_pose(frame, false_pose, false_pose, False).pose, mouth)


def test_aligner_decides_if_network_is_in_doubt(frame, mouth, monkeypatch):
    monkeypatch.setattr(verify, "find_nearby_face", lambda *_: None)
    assert verify.verify_pose(frame, mouth, mouth, False) == (mouth, False, False)
    displaced = mouth.transform_pose(0.2)
    assert verify.verify_pose(frame, displaced, displaced, False) is None


def test_track_does_not_follow_an_aligner_that_drifts(mouth, monkeypatch):
    monkeypatch.setattr(
        face_track, "refine_pose", lambda _, pose, mirrored: pose.transform_pose(-0.08j)
    )
    frames = (Frame(image, index, index / 10) for index, image in enumerate(IMAGES))
    for _, pose in locate(frames, LocatorSettings()):
        assert pose.found
        assert abs(pose.centre - mouth.centre) < 0.13 * mouth.scale  # 0.19 without verification.


@pytest.mark.parametrize(("zoom", "x", "gain"), [(1.2, 0, 1), (1.2, 30, 0.25), (1.6, -10, 0.5)])
def test_face_that_the_frame_cuts_off_is_found_without_the_cascade(
    mouth, monkeypatch, zoom, x, gain
):
    monkeypatch.setattr(detect, "_run_cascade", lambda *_: [])
    image, matrix = transform_image(IMAGES[0], 40 + x, -25, zoom=zoom, size=(240, 160))
    (detection,) = detect_faces(Frame((gain * image).astype(np.uint8)))
    expected_x, expected_y = matrix @ [mouth.x, mouth.y, 1]
    expected = mouth._replace(x=expected_x, y=expected_y, scale=zoom * mouth.scale)
    assert_pose_is_close(detection.pose, expected)


def test_network_finds_no_face_in_noise(mouth):
    rng = np.random.default_rng(0)
    for size in range(3, 30):
        image = cv2.resize(rng.integers(0, 255, (size, size), np.uint8), (160, 192))
        assert find_nearby_face(Frame(image), mouth) is None
