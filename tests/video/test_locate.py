import csv

import cv2
import numpy as np
import pytest

from support.videos import draw_talking_head, transform_image
from vsr_htk.video.decode import read_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings


def locate_mouths(images, **settings):
    frames = (Frame.from_array(image, i, i / 25) for i, image in enumerate(images))
    return [mouth for _, mouth in locate(frames, LocatorSettings(**settings))]


def get_centres(poses):
    return np.array([(mouth.x, mouth.y) for mouth in poses])


@pytest.mark.parametrize("speaker", range(1, 7))
def test_mouth_pose_is_accurate_and_stable_during_speech(speaker):
    images, contours = draw_talking_head(speaker)
    poses = locate_mouths(images)
    assert all(mouth.found for mouth in poses)
    assert np.abs(get_centres(poses) - contours.mean(axis=(0, 1))).max() < 0.1 * poses[0].scale
    assert np.ptp(get_centres(poses), axis=0).max() < 0.01 * poses[0].scale


@pytest.mark.parametrize("method", ["face", "nostrils"])
def test_pose_tracks_known_head_motion(method):
    motions = [
        transform_image(p, 0.5 * i, -0.3 * i, 0.4 * i, 1 + i / 400)
        for i, p in enumerate(draw_talking_head()[0])
    ]
    poses = locate_mouths([image for image, _ in motions], method=method)
    first, last = poses[0], poses[-1]
    expected = np.array([matrix @ [first.x, first.y, 1] for _, matrix in motions])
    assert np.abs(get_centres(poses) - expected).max() < 1.5
    assert np.degrees(last.angle - first.angle) == pytest.approx(0.4 * 29, abs=2)
    assert last.scale / first.scale == pytest.approx(1 + 29 / 400, abs=0.03)
    assert all(mouth.from_nostrils == (method == "nostrils") for mouth in poses)


def test_occluded_nostrils_fall_back_to_head_pose():
    images = draw_talking_head()[0].copy()
    mouth = locate_mouths(images[:1])[0]
    x, y, face_unit = round(mouth.x), round(mouth.y - 0.42 * mouth.scale), round(mouth.scale)
    skin = images[0, y, x + face_unit // 2].copy()
    images[
        10:15, y - face_unit // 6 : y + face_unit // 6, x - face_unit // 3 : x + face_unit // 3
    ] = skin
    poses = locate_mouths(images, method="nostrils")
    assert all(mouth.found for mouth in poses)
    assert [i for i, mouth in enumerate(poses) if not mouth.from_nostrils] == list(range(10, 15))
    assert np.ptp(get_centres(poses), axis=0).max() < 1


def test_blank_frames_are_interpolated_and_flagged():
    images = [
        transform_image(image, x=10 * (i > 17))[0] for i, image in enumerate(draw_talking_head()[0])
    ]
    blank_indices = [0, 1, 2, 15, 16, 17, 18, 29]
    for index in blank_indices:
        images[index] = np.full_like(images[0], 128)
    poses = locate_mouths(images)
    assert [i for i, mouth in enumerate(poses) if not mouth.found] == blank_indices
    assert get_centres(poses)[14:20, 0] - poses[14].x == pytest.approx([0, 2, 4, 6, 8, 10], abs=0.7)
    assert poses[0].x == pytest.approx(poses[3].x, abs=0.5)


def test_no_mouth_is_found_in_noise():
    rng = np.random.default_rng(0)
    noise_images = [
        cv2.resize(rng.integers(0, 255, (20, 20), np.uint8), (160, 160)) for _ in range(12)
    ]
    assert not any(mouth.found for mouth in locate_mouths(noise_images))


@pytest.mark.parametrize(("face", "face_index"), [("talking", 1), ("left", 0), ("right", 1)])
def test_face_setting_selects_one_of_two_faces(face, face_index):
    static_face = transform_image(draw_talking_head(2)[0][0], zoom=1.15)[0]
    poses = locate_mouths(
        [np.hstack([static_face, image]) for image in draw_talking_head()[0]], face=face
    )
    assert {int(mouth.x // static_face.shape[1]) for mouth in poses} == {face_index}


@pytest.mark.parametrize(
    ("degrees", "zoom", "size"), [(25, 1, (160, 192)), (0, 5, (1920, 1080)), (0, 1.4, (1280, 720))]
)
def test_rotated_large_and_small_faces_are_detected(degrees, zoom, size):
    images, contours = draw_talking_head()
    image, matrix = transform_image(
        images[0], size[0] / 2 - 80, size[1] / 2 - 96, degrees, zoom, size
    )
    (mouth,) = locate_mouths([image])
    assert mouth.found
    assert [mouth.x, mouth.y] == pytest.approx(
        matrix @ [*contours[0].mean(axis=0), 1], abs=4 * zoom
    )
    assert np.degrees(mouth.angle) == pytest.approx(degrees, abs=4)


def test_lookahead_is_bounded():
    read_indices = []

    def generate_frames():
        while True:
            read_indices.append(len(read_indices))
            yield Frame.from_array(
                draw_talking_head()[0][0], read_indices[-1], read_indices[-1] / 25
            )

    for frame, _ in locate(generate_frames(), LocatorSettings()):
        assert len(read_indices) - frame.index < 85
        if frame.index == 120:
            break


def test_whole_frame_method_uses_frame_centre():
    (mouth,) = locate_mouths([draw_talking_head()[0][0, 100:150, 30:130]], method="whole-frame")
    assert (mouth.x, mouth.y, mouth.found) == (49.5, 24.5, True)


def test_london_mouth_centres_match_published_landmarks(data_directory):
    directory = data_directory / "london"
    with (directory / "lips.csv").open() as file:
        rows = [row for row in csv.reader(file) if row[2] == "outer"]
    for row in rows:
        ((_, mouth),) = locate(read_frames(directory / row[0]), LocatorSettings())
        labelled_centre = np.array(row[3:], float).reshape(-1, 2).mean(axis=0)
        assert mouth.found
        assert np.hypot(*(labelled_centre - mouth[:2])) < 0.06 * mouth.scale, row[0]


def test_corrupt_frames_of_grid_original_are_flagged(data_directory):
    located = locate(read_frames(data_directory / "grid/s1/bbizzn.mpg"), LocatorSettings())
    assert [mouth.found for _, mouth in located] == [False] * 12 + [True] * 63
