"""The rule for a hidden or motionless mouth, applied to tracked frames."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from support.videos import draw_talking_head, transform_image
from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.inputs.tracking import track_frames
from vsr_htk.features.inputs.visibility import (
    compute_activity_mask,
    find_mouth_skip_reason,
    list_mouth_warnings,
)
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.lips.classifiers import load_robust_classifier
from vsr_htk.utils.errors import InputError
from vsr_htk.video.frame import Frame

IMAGES, CONTOURS = draw_talking_head()
SKIN, MASK = (225, 180, 155), (150, 190, 220)
WHOLE_FRAME = {"locator": {"method": "whole-frame"}}


def track_images(images, rate=25, **settings):
    frames = (Frame.from_array(image, i, i / rate) for i, image in enumerate(images))
    tracking_settings = FeatureSettings(**settings).tracking_settings
    blocks = track_frames(frames, Path("clip"), tracking_settings, load_robust_classifier().arrays)
    return MouthTrack.concatenate(list(blocks))


def cover_mouth(images, indices, colour=SKIN):
    images, centre = np.array(images), CONTOURS.mean(axis=(0, 1)).astype(int).tolist()
    for index in indices:
        cv2.ellipse(images[index], centre, (36, 24), 0, 0, 360, colour, -1)
    return images


def crop_mouth(images):
    return np.ascontiguousarray(images[:, 100:160, 45:115])


@pytest.mark.parametrize("rate", [8, 25, 60])
def test_speech_is_usable_at_any_frame_rate(rate):
    track = track_images(IMAGES[(np.arange(round(1.2 * rate)) * 25) // rate], rate)
    assert find_mouth_skip_reason(track, 1.0) is None
    assert compute_activity_mask(track).all()
    assert list_mouth_warnings(track) == []


@pytest.mark.parametrize(("sets", "colour"), [("dct", SKIN), ("dct", MASK), ("shape", SKIN)])
def test_covered_mouth_is_skipped_with_or_without_contours(sets, colour):
    track = track_images(cover_mouth([*IMAGES, *IMAGES], range(13, 41), colour), sets=sets)
    assert np.flatnonzero(~track.usable).tolist() == list(range(13, 41))
    assert "not seen for 1.1 seconds" in find_mouth_skip_reason(track, 1.0)
    assert find_mouth_skip_reason(track, 2.0) is None


def test_short_occlusion_is_reported_and_does_not_displace_other_rois():
    images = [*IMAGES, *IMAGES]
    track = track_images(cover_mouth(images, range(20, 38)))
    assert list_mouth_warnings(track) == [
        "the mouth is not seen in 18 of 60 frames, first at 0.80 s"
    ]
    assert np.abs(track.poses[:, :2] - track_images(images).poses[:, :2]).max() < 1.5


@pytest.mark.parametrize(
    "distort",
    [
        lambda image, index, rng: image,
        lambda image, index, rng: image + rng.normal(0, 5, image.shape),
        lambda image, index, rng: image * (1 - index / 60),
        lambda image, index, rng: transform_image(image, x=0.4 * index, zoom=1 + index / 900)[0],
    ],
    ids=["exact", "noise", "fade", "pan"],
)
def test_still_image_is_motionless(distort, rng):
    images = [distort(IMAGES[4], index, rng).clip(0, 255).astype(np.uint8) for index in range(30)]
    assert "never moves" in find_mouth_skip_reason(track_images(images), 1.0)


def test_motion_of_an_occluder_is_not_speech():
    track = track_images(cover_mouth([IMAGES[4]] * 45, range(10, 26)))
    assert "never moves" in find_mouth_skip_reason(track, 1.0)


def test_activity_ends_a_second_after_the_last_motion():
    mask = compute_activity_mask(track_images([*IMAGES, *[IMAGES[-1]] * 45]))
    assert mask[:50].all() and not mask[62:].any()


def test_mouth_crop_without_the_setting_suggests_it():
    with pytest.raises(InputError, match=r"no face.*whole-frame.*--cropped"):
        track_images(crop_mouth(IMAGES[:3]))


def test_mouth_crop_is_used_whole():
    crops = crop_mouth(IMAGES)
    track = track_images(crops, region={"width": 70, "height": 60}, **WHOLE_FRAME)
    assert np.array_equal(track.rois, [cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in crops])
    assert find_mouth_skip_reason(track, 1.0) is None


def test_black_and_covered_frames_of_a_mouth_crop_are_unusable():
    crops = crop_mouth(cover_mouth(IMAGES, range(16, 30)))
    crops[3:6] = 0
    hidden_indices = np.flatnonzero(~track_images(crops, **WHOLE_FRAME).usable)
    assert hidden_indices.tolist() == [3, 4, 5, *range(16, 30)]
