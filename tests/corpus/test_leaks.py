"""The same content in two sets stops a run."""

import shutil

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import vsr_htk
from vsr_htk.htk.parameters import write_parameters
from vsr_htk.utils.errors import VsrError

RECIPE = """
corpus: {kind: manifest, root: clips.csv}
split: {dev: 0, test: [held-out]}
features: {locator: {method: whole-frame}}
hmm: {contexts: none, mixtures: 1}
"""


def generate_frames(seed, frame_count=50):
    """Return a take whose strongest motion is common to all seeds, as in one sentence's takes."""
    generator = np.random.default_rng(seed)
    own = gaussian_filter(generator.normal(size=(frame_count, 32, 48)), (1, 2, 2))
    common = np.sin(np.arange(frame_count) / 2)[:, None, None] * np.linspace(-1, 1, 32)[:, None]
    return (128 + 200 * own + 60 * common).clip(0, 255).astype(np.uint8)


def write_frames(directory, frames, suffix=".bmp"):
    directory.mkdir()
    for index, frame in enumerate(frames):
        cv2.imwrite(str(directory / f"{index}{suffix}"), frame)


def validate_pair(directory, training_cells, test_cells, overrides=None):
    (directory / "clips.csv").write_text(
        "id,speaker,text,video,start,end\n"
        f"trained,ann,bee,{training_cells}\nheld-out,ann,bee,{test_cells}\n"
    )
    (directory / "recipe.yaml").write_text(RECIPE)
    result = vsr_htk.validate(directory / "recipe.yaml", overrides, jobs=1)
    assert result.unusable == []
    return "".join(result.errors)


@pytest.mark.parametrize(
    ("create_copy", "cause"),
    [
        (lambda original, copy: copy.symlink_to(original), "is identical to"),
        (shutil.copytree, "is identical to"),
        (lambda _, copy: write_frames(copy, generate_frames(0), ".pgm"), "frames are identical"),
        (lambda _, copy: write_frames(copy, generate_frames(0)[9:40], ".jpg"), "re-encoded"),
    ],
    ids=["link", "copy", "other-format", "cut-and-re-encoded"],
)
def test_copy_of_a_training_video_is_a_leak(tmp_path, create_copy, cause):
    write_frames(tmp_path / "a", generate_frames(0))
    create_copy(tmp_path / "a", tmp_path / "b")
    error = validate_pair(tmp_path, "a", "b")
    assert "held-out (test) and trained (train)" in error
    assert cause in error


def test_second_take_and_resubstitution_are_no_leak(tmp_path):
    write_frames(tmp_path / "a", generate_frames(0))
    write_frames(tmp_path / "b", generate_frames(1))
    assert validate_pair(tmp_path, "a", "b") == ""
    assert validate_pair(tmp_path, "a", "a", {"split.resubstitution": True}) == ""


def test_only_overlapping_spans_are_a_leak(tmp_path):
    write_frames(tmp_path / "a", generate_frames(0))
    assert validate_pair(tmp_path, "a,0,1.01", "a,1,2") == ""
    assert "overlap from 0.8 to 1 s" in validate_pair(tmp_path, "a,0,1", "a,0.8,2")
    assert "overlap from 1 to 2 s" in validate_pair(tmp_path, "a", "a,1,2")


def test_supplied_vectors_in_another_format_stop_training(toy):
    training_id, dev_id = toy.sets["train"][0], toy.sets["dev"][0]
    toy.get_vector_path(dev_id).unlink()
    vectors = np.load(toy.get_vector_path(training_id))
    write_parameters(toy.get_vector_path(dev_id).with_suffix(".htk"), vectors, 0.02)
    with pytest.raises(VsrError, match=rf"{dev_id} \(dev\) and {training_id} \(train\): their sup"):
        toy.train()
