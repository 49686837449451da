import json
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from support.videos import draw_talking_head, make_uniform_image, write_video
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs import mouth_track, tracking
from vsr_htk.htk.parameters import write_parameters
from vsr_htk.runtime.cache import Cache
from vsr_htk.utils.errors import VsrError

CAPPELLETTA_SETTINGS = {
    "sets": "dct+pca+flow",
    "rate": 50,
    "locator": {"method": "nostrils"},
    "region": {"commonest_size": True},
    "deltas": {"kind": "difference", "after_interpolation": False},
    "dct": {"coefficients": 20, "orders": [1, 2]},
    "pca": {"orders": [1, 2]},
}


def create_utterance(video):
    return Utterance(video.stem, "speaker", video, video, ("a",))


@pytest.mark.parametrize(
    ("settings", "dimension", "expected_period"),
    [
        ({}, 132, 0.04),
        (CAPPELLETTA_SETTINGS, 40 + 30 + 32, 0.02),
        ({"sets": "shape"}, 180, 0.04),
        ({"sets": "shape", "rate": 100, "shape": {"inner": True, "components": 6}}, 30, 0.01),
    ],
)
def test_restored_frontend_reproduces_the_extracted_vectors(
    extract, utterances, settings, dimension, expected_period
):
    features, last = extract(**settings), utterances[-1]
    assert features.skip_reasons == {}
    assert features.frame_period == expected_period
    assert features.dimension == features.frontend.settings.dimension == dimension
    header, arrays = features.frontend.to_stored()
    vectors = Frontend.from_stored(json.loads(json.dumps(header)), arrays).extract_vectors(
        last.video
    )
    assert (vectors.shape, vectors.dtype) == (
        (features.frame_counts[last.id], dimension),
        np.float32,
    )
    assert np.array_equal(vectors, features.load_vectors(last.id))


def test_stored_array_names_and_order_do_not_depend_on_the_order_of_sets(extract, utterances):
    features = extract(sets="shape+pca", shape={"calibration": utterances[0].video})
    names = [name for name in features.frontend.arrays if not name.startswith("lips/")]
    assert names == ["pca/mean", "pca/basis", "calibration/statistics", "shape/mean", "shape/basis"]


def test_shape_width_and_height_correlate_with_the_true_contours(extract, synthetic_clips):
    clip = synthetic_clips[0]
    contours = np.loadtxt(clip.contour_file, delimiter=",", skiprows=1)[:, 2:].reshape(-1, 100, 2)
    vectors = extract(sets="shape").load_vectors(clip.id)
    for axis in range(2):
        assert np.corrcoef(np.ptp(contours[..., axis], axis=1), vectors[:, axis])[0, 1] > 0.9


def test_calibration_video_replaces_per_video_statistics(extract, utterances):
    features = extract(sets="shape", shape={"calibration": utterances[0].video})
    means = [features.load_vectors(utterances[i].id)[:, 2:60].mean(axis=0) for i in (0, -1)]
    assert (
        np.ptp(extract(sets="shape").load_vectors(utterances[-1].id)[:, 2:60].mean(axis=0)) < 1e-3
    )
    assert np.abs(means[0] - means[1]).max() > 1


def test_extractors_are_fitted_to_training_utterances_only(extract, utterances):
    def fit_basis(corpus):
        return extract(corpus, sets="pca").frontend.arrays["pca/basis"]

    basis = fit_basis(utterances)
    assert np.array_equal(fit_basis([*utterances[:-1], replace(utterances[0], id="other")]), basis)
    assert not np.array_equal(fit_basis(utterances[1:]), basis)


def test_videos_are_decoded_once_for_all_roi_extractors(extract, monkeypatch):
    original_keys = extract().cache_keys
    monkeypatch.setattr(tracking, "track_frames", None)
    changed = extract(sets="pca+flow", rate=60, locator={"max_gap": 2})
    assert not set(changed.cache_keys.values()) & set(original_keys.values())
    assert extract(pca={"components": 3}).cache_keys == original_keys


def test_vectors_do_not_depend_on_worker_count_or_cache_corruption(extract, utterances, tmp_path):
    id_ = utterances[0].id
    expected = extract(sets="pca").load_vectors(id_)
    assert np.array_equal(
        extract(cache=Cache(tmp_path), jobs=2, sets="pca").load_vectors(id_), expected
    )
    for entry in tmp_path.rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:-30])
    assert np.array_equal(extract(cache=Cache(tmp_path), sets="pca").load_vectors(id_), expected)


def test_modified_video_is_decoded_again(extract, utterances, tmp_path):
    path = tmp_path / "a.mov"
    for original in utterances[:2]:
        shutil.copy(original.video, path)
        features = extract([*utterances, create_utterance(path)])
        assert np.array_equal(features.load_vectors("a"), features.load_vectors(original.id))


def test_warm_cache_imports_no_heavy_library(extract, utterances, cache, tmp_path):
    extract(sets="pca+shape").write_overlays(tmp_path)
    script = f"""
import sys
from pathlib import PosixPath
from vsr_htk.features.extract import Cache, FeatureSettings, Utterance, Workers, extract_features
utterances = {utterances!r}
train_ids = [utterance.id for utterance in utterances[:-1]]
settings, cache = FeatureSettings(sets="pca+shape"), Cache({cache.root!r})
features = extract_features(utterances, train_ids, settings, cache, Workers())
features.load_vectors(utterances[0].id), features.write_overlays({tmp_path!r})
print(sorted({{"cv2", "av", "sklearn", "numba", "scipy"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_unusable_videos_are_skipped_with_reasons(extract, utterances, tmp_path):
    images = draw_talking_head()[0]
    blank = [make_uniform_image(128, *images.shape[1:3])]
    write_video(tmp_path / "blank.mp4", blank * 10)
    write_video(tmp_path / "long-gap.mp4", [*blank * 35, *images, *images])
    write_video(tmp_path / "short-gap.mp4", [*blank * 5, *images])
    (tmp_path / "text.mp4").write_text("hello")
    expected_reasons = {
        "blank": "no face",
        "long-gap": "1.4 seconds",
        "text": "not a media",
        "missing": "missing",
    }
    videos = [tmp_path / f"{id_}.mp4" for id_ in [*expected_reasons, "short-gap"]]
    features = extract([*utterances, *map(create_utterance, videos)])
    assert features.skip_reasons.keys() == expected_reasons.keys()
    for id_, reason in expected_reasons.items():
        assert reason in features.skip_reasons[id_].removeprefix(str(tmp_path / id_))
    assert features.frame_counts["short-gap"] == 35
    assert features.tracking_counts["speaker"]["flagged"] == 40


def test_other_frame_rates_give_similar_vectors(extract, utterances, tmp_path):
    images = draw_talking_head()[0]
    indices = [index for index in range(30) if index % 7 != 3]
    videos = [
        write_video(tmp_path / "reference.mp4", images),
        write_video(tmp_path / "double-rate.mp4", np.repeat(images, 2, axis=0), rate=50),
        write_video(tmp_path / "variable-rate.mkv", images[indices], times=np.array(indices) / 25),
    ]
    corpus = [*utterances, *map(create_utterance, videos)]
    features = extract(corpus, dct={"orders": [0]}, locator={"method": "whole-frame"})
    expected = features.load_vectors("reference")
    for id_ in ("double-rate", "variable-rate"):
        assert features.frame_counts[id_] == 30
        assert np.std((features.load_vectors(id_) - expected)[indices]) < 0.15 * expected.std()


def test_streamed_segments_concatenate_to_the_whole_utterance(extract, utterances, monkeypatch):
    features = extract(rate=60, dct={"normalise": "none"})
    last, frontend = utterances[-1], features.frontend
    monkeypatch.setattr(mouth_track, "_SEGMENT_SECONDS", 0.6)
    monkeypatch.setattr(mouth_track, "_OVERLAP_SECONDS", 0.25)
    monkeypatch.setattr(tracking, "_FRAMES_PER_BLOCK", 7)
    blocks = list(frontend.stream_vectors(last.video))
    assert len(blocks) > 2
    assert all(block.mouth_visible.all() for block in blocks)
    vectors = np.vstack([block.vectors for block in blocks])
    assert vectors == pytest.approx(features.load_vectors(last.id), abs=1e-2)


def test_supplied_vectors_need_no_video_and_are_unchanged(extract, tmp_path, rng):
    vectors = rng.normal(size=(4, 31, 5)).astype(np.float32)
    np.save(tmp_path / "a.npy", vectors[0])
    write_parameters(tmp_path / "b.htk", vectors[1], 0.01)
    np.save(tmp_path / "c.npy", vectors[2].astype(float))
    np.save(tmp_path / "d.npy", vectors[3, :, :4])
    corpus = [create_utterance(tmp_path / f"{id_}.mp4") for id_ in "abcde"]
    features = extract(corpus, sets="files", files={"root": tmp_path, "rate": 100})
    assert features.frame_period == pytest.approx(0.01)
    assert np.array_equal([features.load_vectors(id_) for id_ in "abc"], vectors[:3])
    assert "have dimension 4" in features.skip_reasons["d"]
    assert "no such" in features.skip_reasons["e"]
    with pytest.raises(VsrError, match="cannot read video"):
        features.frontend.extract_vectors(corpus[0].video)


def test_supplied_vectors_are_concatenated_with_video_features(extract, utterances, tmp_path):
    corpus = [replace(utterances[0], id=id_) for id_ in "ab"]
    dct = extract(corpus).load_vectors("a")
    np.save(tmp_path / "a.npy", np.arange(len(dct)))
    np.save(tmp_path / "b.npy", np.arange(len(dct) // 2))
    features = extract(corpus, sets="files+dct", files={"root": tmp_path})
    assert np.array_equal(features.load_vectors("a"), np.column_stack([np.arange(len(dct)), dct]))
    assert "differs from the video's" in features.skip_reasons["b"]


def test_each_speaker_gets_an_overlay_with_a_green_contour(extract, tmp_path):
    paths = extract(sets="shape").write_overlays(tmp_path)
    assert len(paths) == 2
    for path in paths.values():
        assert (np.abs(cv2.imread(str(path)).astype(int) - [0, 255, 0]).sum(axis=2) < 250).any()


@pytest.mark.parametrize("corrupt", [lambda a: a[:3], lambda a: a * np.nan, lambda a: a[..., None]])
def test_corrupt_stored_arrays_are_rejected(extract, utterances, corrupt):
    header, arrays = extract(sets="pca").frontend.to_stored()
    frontend = Frontend.from_stored(header, arrays | {"pca/basis": corrupt(arrays["pca/basis"])})
    with pytest.raises(VsrError, match="do not match"):
        frontend.extract_vectors(utterances[0].video)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version=2"),
        ({"video_rate": 2000}, "video_rate=2000"),
        ({"size": [48, 0]}, "size=48x0"),
    ],
)
def test_stored_header_error_names_the_invalid_value(extract, change, message):
    header, arrays = extract().frontend.to_stored()
    with pytest.raises(VsrError, match=message):
        Frontend.from_stored(header | change, arrays)
