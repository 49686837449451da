"""Scenes with several faces, and faces that are hard to detect."""

import cv2
import numpy as np
import pytest

from support.videos import draw_talking_head, transform_image
from vsr_htk.video import detect
from vsr_htk.video import locate as locate_module
from vsr_htk.video.align import refine_pose
from vsr_htk.video.detect import detect_faces
from vsr_htk.video.frame import Frame
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings

TALKER = draw_talking_head(1)[0]
OTHER_TALKER = draw_talking_head(3)[0]
HEIGHT, WIDTH = TALKER.shape[1:3]


def locate_mouths(images, **settings):
    frames = (Frame.from_array(image, i, i / 25) for i, image in enumerate(images))
    return [mouth for _, mouth in locate(frames, LocatorSettings(**settings))]


def draw_beside_poster(zoom, frame_count=60):
    """Return frames with a still face that is `zoom` times as large, left of a talking one."""
    poster = cv2.resize(OTHER_TALKER[0], None, fx=zoom, fy=zoom)
    padding = ((0, len(poster) - HEIGHT), (0, 0), (0, 0))
    images = [np.hstack([poster, np.pad(image, padding, "edge")]) for image in TALKER]
    return (images * 2)[:frame_count], poster.shape[1]


@pytest.mark.parametrize("zoom", [2, 4])
def test_small_talking_face_is_followed_from_the_first_frame(zoom):
    images, poster_width = draw_beside_poster(zoom)
    poses = locate_mouths(images)
    assert all(mouth.found and mouth.x > poster_width for mouth in poses)
    assert not any(mouth.second_talker for mouth in poses)


def test_talker_is_found_although_the_frames_exceed_the_buffer(monkeypatch):
    images, poster_width = draw_beside_poster(4)
    monkeypatch.setattr(locate_module, "_MAX_BUFFERED_PIXELS", 20 * images[0].size)
    assert all(mouth.x > poster_width for mouth in locate_mouths(images))


@pytest.mark.parametrize(("face", "is_poster"), [("right", False), ("largest", True)])
def test_face_setting_overrides_size_and_motion(face, is_poster):
    images, poster_width = draw_beside_poster(3, 20)
    assert {mouth.x < poster_width for mouth in locate_mouths(images, face=face)} == {is_poster}


def test_faces_that_take_turns_are_followed_and_reported():
    left = [*TALKER, *TALKER, *[TALKER[-1]] * 60]
    right = [*[OTHER_TALKER[0]] * 60, *OTHER_TALKER, *OTHER_TALKER]
    poses = locate_mouths(map(np.hstack, zip(left, right, strict=True)))
    assert all(mouth.x < WIDTH for mouth in poses[:58])
    assert all(mouth.x > WIDTH and mouth.second_talker for mouth in poses[66:])
    assert not any(mouth.second_talker for mouth in poses[:40])


@pytest.mark.parametrize(("face", "is_reported"), [("talking", True), ("left", False)])
def test_simultaneous_talker_is_reported_unless_a_face_is_chosen(face, is_reported):
    poses = locate_mouths(map(np.hstack, zip(TALKER, OTHER_TALKER, strict=True)), face=face)
    assert len({mouth.x < WIDTH for mouth in poses}) == 1
    assert any(mouth.second_talker for mouth in poses) == is_reported


def test_hidden_talker_is_not_replaced_by_a_silent_face():
    talker = [*TALKER, *[np.zeros_like(TALKER[0])] * 10, *TALKER]
    poses = locate_mouths([np.hstack([OTHER_TALKER[0], image]) for image in talker])
    assert all(mouth.x > WIDTH for mouth in poses)
    assert [i for i, mouth in enumerate(poses) if not mouth.found] == list(range(30, 40))


@pytest.mark.parametrize(
    ("left", "right", "degrees"), [(200, 200, 0), (2000, 0, 0), (0, 2000, 0), (0, 900, 25)]
)
def test_face_is_found_on_a_grey_backdrop_of_any_width(left, right, degrees):
    image = transform_image(TALKER[0], degrees=degrees)[0]
    padded = np.pad(image, ((0, 0), (left, right), (0, 0)), constant_values=128)
    (mouth,) = locate_mouths([padded])
    assert mouth.found and left < mouth.x < left + WIDTH


def test_mirrored_alignment_is_the_mirror_image_of_alignment():
    image = transform_image(TALKER[0], x=9, degrees=8)[0]
    start = detect_faces(Frame(image))[0].pose.transform_pose(0.1 + 0.05j)
    expected = refine_pose(Frame(image), start, coarse=True)
    mirrored_start = start._replace(x=WIDTH - 1 - start.x, angle=-start.angle)
    pose = refine_pose(Frame(cv2.flip(image, 1)), mirrored_start, coarse=True, mirrored=True)
    assert (WIDTH - 1 - pose.x, pose.y, pose.scale, -pose.angle) == pytest.approx(
        expected[:4], abs=0.1
    )


def test_face_that_is_found_only_in_the_mirror_image_is_tracked(monkeypatch):
    images = [transform_image(image, x=12, degrees=6)[0] for image in TALKER[:16]]
    expected = np.array(locate_mouths(images))[:, :4]
    run_cascade = detect._run_cascade
    monkeypatch.setattr(
        detect,
        "_run_cascade",
        lambda frame, view, mirrored, *rest: run_cascade(frame, view, True) if mirrored else [],
    )
    poses = locate_mouths(images)
    assert all(mouth.found for mouth in poses)
    assert np.array(poses)[:, :4] == pytest.approx(expected, abs=1.5)
