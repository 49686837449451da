import contextlib
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.lips.classifiers import (
    ROBUST_WEIGHTS_PATH,
    build_classifier,
    load_classifier,
    load_robust_classifier,
)
from vsr_htk.lips.weights import save_weights
from vsr_htk.utils.errors import InputError

COLOUR_ARRAYS = {"offset": np.array(5), "blur": np.array(2.0)} | {
    f"layer{index}.{part}": np.random.default_rng(0).normal(size=size)
    for index, shape in enumerate([(15, 15), (15, 9), (9, 1)])
    for part, size in (("weights", shape), ("bias", shape[1]))
}


@pytest.mark.parametrize(
    "arrays", [COLOUR_ARRAYS, load_robust_classifier().arrays], ids=["colour", "robust"]
)
def test_classifier_round_trips_through_file(tmp_path, arrays):
    original = build_classifier(arrays)
    save_weights(tmp_path / "lips.npz", original.arrays)
    shape = (2, original.region.height, original.region.width, 3)
    images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert np.array_equal(
        load_classifier(tmp_path / "lips.npz").predict_maps(images), original.predict_maps(images)
    )


def test_shipped_weights_are_under_two_megabytes():
    assert ROBUST_WEIGHTS_PATH.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (COLOUR_ARRAYS | {"lip_classifier_version": np.array(2)}, "format version 2"),
        (COLOUR_ARRAYS | {"layer1.bias": np.zeros(3)}, r"layer1 has .*expected \(\(15, 3\)"),
        (COLOUR_ARRAYS | {"layer0.bias": np.full(15, np.nan)}, "not finite"),
        (COLOUR_ARRAYS | {"offset": np.array(10**9)}, "out of range"),
        (
            load_robust_classifier().arrays | {"up1.bias": np.zeros(3)},
            r"'up1.bias' .*expected \(32,\)",
        ),
        (
            load_robust_classifier().arrays | {"down1.kernel": np.zeros((3, 3, 5, 32))},
            "'down1.kernel' has shape",
        ),
        ({}, "'down0.kernel' is missing"),
    ],
)
def test_invalid_weights_are_rejected_with_file_name(tmp_path, arrays, message):
    save_weights(tmp_path / "invalid.npz", arrays)
    with pytest.raises(InputError, match=f"invalid.npz: .*{message}"):
        load_classifier(tmp_path / "invalid.npz")


def test_pickles_are_not_loaded(tmp_path):
    np.savez(tmp_path / "pickle.npz", lip_classifier_version=1, code=np.array([print], object))
    with pytest.raises(InputError, match="not a lip classifier"):
        load_classifier(tmp_path / "pickle.npz")


def assert_has_colour_arrays(path):
    np.testing.assert_equal(load_classifier(path).arrays, COLOUR_ARRAYS)


@given(st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_corrupt_file_loads_unchanged_or_raises_input_error(tmp_path, fraction, noise, truncate):
    path = tmp_path / "lips.npz"
    save_weights(path, COLOUR_ARRAYS)
    assert_has_colour_arrays(path)
    content = path.read_bytes()
    offset = int(fraction * len(content))
    path.write_bytes(
        content[:offset] + noise + (b"" if truncate else content[offset + len(noise) :])
    )
    with contextlib.suppress(InputError):
        assert_has_colour_arrays(path)


def test_inference_imports_neither_tensorflow_nor_keras(tmp_path):
    save_weights(tmp_path / "colour.npz", COLOUR_ARRAYS)
    script = (
        "import sys, pathlib, numpy, vsr_htk.pipeline.lips_track\n"
        "from vsr_htk.lips.classifiers import load_classifier\n"
        "for name in sys.argv[1:]:\n"
        "    load_classifier(pathlib.Path(name)).predict_maps(numpy.zeros((1, 48, 64, 3), 'u1'))\n"
        "print(*{'tensorflow', 'keras', 'onnxruntime'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script, tmp_path / "colour.npz", ROBUST_WEIGHTS_PATH]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "onnxruntime\n"
