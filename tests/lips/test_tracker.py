import itertools

import cv2
import numpy as np
import pytest

from support.videos import draw_talking_head, make_uniform_image, transform_image
from vsr_htk.lips.classifiers import load_robust_classifier
from vsr_htk.lips.contours import compute_contour_error
from vsr_htk.lips.labels import label_with_segmenter
from vsr_htk.lips.rprop import sample_pixels, train_colour_network
from vsr_htk.lips.settings import ColourSettings, SnakeSettings
from vsr_htk.lips.snakes import Snake
from vsr_htk.lips.tracker import track_lips
from vsr_htk.video.decode import read_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.locate import locate
from vsr_htk.video.settings import LocatorSettings


def locate_mouths(images):
    frames = (Frame.from_array(image, i, i / 25) for i, image in enumerate(images))
    return list(locate(frames, LocatorSettings()))


def track_contours(located_frames, classifier=None, inner=False, **snake):
    return [
        lips
        for *_, lips in track_lips(
            located_frames, classifier or load_robust_classifier(), SnakeSettings(**snake), inner
        )
    ]


def compute_errors(results, true_contours):
    return [
        compute_contour_error(truth[::8], lips.outer)
        for lips, truth in zip(results, true_contours, strict=True)
    ]


def train_on_frames(located_frames):
    settings = ColourSettings(epochs=50, pixels=6000)
    return train_colour_network(
        sample_pixels(list(label_with_segmenter(located_frames[::3])), settings), settings
    ).network


@pytest.mark.parametrize("speaker", range(1, 7))
@pytest.mark.parametrize(
    "classifier", [lambda located_frames: load_robust_classifier(), train_on_frames]
)
def test_both_classifiers_track_every_skin_tone(speaker, classifier):
    images, true_contours = draw_talking_head(speaker)
    located_frames = locate_mouths(images)
    results = track_contours(located_frames, classifier(located_frames))
    assert np.median(compute_errors(results, true_contours)) < 3
    assert not any(lips.flagged for lips in results)


def test_rotated_scaled_tinted_image_is_tracked_in_frame_coordinates():
    images, true_contours = draw_talking_head()
    image, matrix = transform_image(images[8], 120, 90, degrees=14, zoom=2, size=(400, 400))
    [lips] = track_contours(locate_mouths([(image * [0.5, 0.8, 1]).astype(np.uint8)]))
    assert (
        compute_contour_error(cv2.transform(true_contours[8][None], matrix)[0, ::8], lips.outer) < 3
    )


def test_tracking_tolerates_locator_offset():
    images, true_contours = draw_talking_head()
    located_frames = [
        (frame, mouth.transform_pose(0.33 + 0.2j)) for frame, mouth in locate_mouths(images)
    ]
    assert np.median(compute_errors(track_contours(located_frames), true_contours)) < 3


def test_the_inner_contour_opens_with_the_mouth_and_stays_inside_the_outer():
    images, true_contours = draw_talking_head()
    results = track_contours(locate_mouths(images), inner=True)
    openings = [lips.inner[75, 1] - lips.inner[25, 1] for lips in results]
    heights = np.ptp(true_contours[..., 1], axis=1)
    assert openings[heights.argmin()] < 2 and openings[heights.argmax()] > heights.max() / 3
    for lips in results:
        outer = lips.outer.astype(np.float32)
        assert min(cv2.pointPolygonTest(outer, tuple(point), True) for point in lips.inner) > -0.5


def test_occluded_lips_are_flagged_and_tracking_recovers():
    images, true_contours = draw_talking_head()
    located_frames = locate_mouths(images)
    for index in range(10, 14):
        occluded = images[index].copy()
        x, y = true_contours[index].mean(axis=0).astype(int).tolist()
        cv2.ellipse(occluded, (x, y), (36, 24), 0, 0, 360, occluded[y - 25, x - 25].tolist(), -1)
        located_frames[index] = Frame.from_array(occluded), located_frames[index][1]
    results = track_contours(located_frames)
    assert [i for i, lips in enumerate(results) if lips.flagged] == [10, 11, 12, 13]
    assert not results[12].found and results[12].outer == pytest.approx(results[9].outer, abs=1)
    assert np.median(compute_errors(results[14:], true_contours[14:])) < 3


def test_frames_without_a_face_are_not_found_but_keep_finite_contours():
    results = track_contours(locate_mouths([make_uniform_image(90)] * 3), inner=True)
    assert [(lips.found, lips.flagged) for lips in results] == [(False, True)] * 3
    assert np.isfinite([[lips.outer, lips.inner] for lips in results]).all()


def test_lips_cropped_by_frame_border_are_flagged():
    images, true_contours = draw_talking_head()
    _, mouth = locate_mouths(images)[0]
    cropped = Frame.from_array(images[0][:, : int(true_contours[0][:, 0].max()) - 6].copy())
    assert track_contours([(cropped, mouth)])[0].flagged


def test_warm_start_differs_in_initial_contour_but_matches_cold_start_result(monkeypatch):
    located_frames, starts, fit = locate_mouths(draw_talking_head()[0]), [], Snake.fit
    monkeypatch.setattr(
        Snake, "fit", lambda *arguments: starts.append(arguments[2]) or fit(*arguments)
    )
    warm = track_contours(located_frames)
    warm_fit_count = len(starts)
    cold = track_contours(located_frames, warm_start=False)
    assert not np.allclose(starts[1], starts[warm_fit_count + 1])
    assert max(compute_errors(warm, [lips.outer for lips in cold])) < 1


def test_tracking_consumes_frames_lazily():
    infinite_frames = itertools.cycle(locate_mouths(draw_talking_head()[0]))
    assert (
        len(
            list(
                itertools.islice(
                    track_lips(infinite_frames, load_robust_classifier(), SnakeSettings()), 40
                )
            )
        )
        == 40
    )


def test_no_vidtimit_speaker_is_flagged(data_directory):
    for image_path in sorted((data_directory / "vidtimit-stills").glob("*_2.jpg")):
        assert not track_contours(locate(read_frames(image_path), LocatorSettings()))[0].flagged, (
            image_path.name
        )
