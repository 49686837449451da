"""Model files and lip classifiers of earlier releases give the output that they gave then."""

import json

import numpy as np
import pytest

from vsr_htk import Lipreader

VIDEO = "drawn1_001.mov"
VECTOR_STRIDE = 10
MODEL_NAMES = ["pca", "lda", "shape_robust", "shape_colour", "tandem"]
# As a fraction of each dimension's range. A snake stops at a tolerance, so it amplifies the
# rounding errors of its pixel classifier.
VECTOR_TOLERANCES = {"shape_robust": 0.02, "shape_colour": 0.02}
DEFAULT_VECTOR_TOLERANCE = 1e-3


def test_run_model_gives_released_hypothesis(release_directory):
    hypotheses = (release_directory / "run/hypotheses/test.words.txt").read_text().splitlines()
    transcript = Lipreader(release_directory / "run").transcribe(release_directory / VIDEO)
    assert f"drawn1/001 {transcript.text}" in hypotheses


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_model_gives_released_transcript(release_directory, model_name, cli):
    model_directory = release_directory / "models" / model_name
    expected = json.loads((model_directory / "transcript.json").read_text())
    result = cli(
        "transcribe", model_directory / "model.vsr", release_directory / VIDEO, "--format", "json"
    )
    transcript = json.loads(result.out)
    assert (transcript["text"], transcript["duration"]) == (expected["text"], expected["duration"])
    for word, expected_word in zip(transcript["words"], expected["words"], strict=True):
        released_fields = {key: word[key] for key in expected_word}
        assert released_fields == pytest.approx(expected_word, abs=0.021)  # One frame.


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_model_gives_released_feature_vectors(release_directory, model_name):
    model_directory = release_directory / "models" / model_name
    expected = np.load(model_directory / "vectors.npy")
    vectors = Lipreader(model_directory).extract_features(release_directory / VIDEO)
    assert vectors[::VECTOR_STRIDE].shape == expected.shape
    relative_errors = np.abs(vectors[::VECTOR_STRIDE] - expected) / np.ptp(expected, axis=0)
    assert relative_errors.max() < VECTOR_TOLERANCES.get(model_name, DEFAULT_VECTOR_TOLERANCE)


def test_lip_classifier_gives_released_contours(release_directory, cli, tmp_path):
    options = ("--classifier", release_directory / "lips/classifier.npz", "--jobs", 1)
    result = cli("lips", "track", release_directory / VIDEO, *options, "--out", tmp_path)
    assert result.status == 0, result.err
    header, *rows = (tmp_path / "drawn1_001.csv").read_text().splitlines()
    expected_header, *expected_rows = (
        (release_directory / "lips/contours.csv").read_text().splitlines()
    )
    assert header == expected_header
    np.testing.assert_allclose(
        np.loadtxt(rows, delimiter=","), np.loadtxt(expected_rows, delimiter=","), atol=0.1
    )
