import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest

from vsr_htk.nn import unet
from vsr_htk.nn.architectures import CHANNELS, DILATED, PRETRAINED, SMALL, STEPS_PER_FRAME
from vsr_htk.nn.inference import GRAPH_DIRECTORY, OnnxNetwork
from vsr_htk.nn.tandem import TandemEnsemble

UNET_INPUT_SHAPE = (3, unet.HEIGHT, unet.WIDTH)
ROIS = np.random.default_rng(0).integers(256, size=(9, 20, 30), dtype=np.uint8)


def make_arrays(graph_name, class_count=7, seed=0):
    """Return random weights, scaled so that activations keep their magnitude."""
    rng = np.random.default_rng(seed)
    arrays = {}
    for name, shape in json.loads((GRAPH_DIRECTORY / f"{graph_name}.json").read_text()).items():
        shape = [class_count if size == "class_count" else size for size in shape]
        std = np.sqrt(2 / np.prod(shape[:3])) if name.endswith(".kernel") else 0.1
        arrays[name] = rng.normal(0, std, shape).astype(np.float32)
    return arrays


def make_images(image_count, shape):
    return np.random.default_rng(1).standard_normal((image_count, *shape), np.float32)


def make_ensemble(*members, mirror=False):
    return TandemEnsemble(
        SMALL,
        {
            f"{index}/{name}": array
            for index, member in enumerate(members)
            for name, array in member.items()
        },
        mirror,
    )


def assert_graph_matches(model, arrays, images):
    from vsr_htk.nn.definitions import get_arrays, set_arrays

    assert get_arrays(model).keys() == arrays.keys(), "run tools/export_graphs.py"
    set_arrays(model, arrays)
    actual = OnnxNetwork(model.name, arrays).predict(images)
    np.testing.assert_allclose(actual, model(images).numpy(), atol=2e-4, strict=True)


def test_unet_graph_matches_keras_definition():
    from vsr_htk.nn.definitions import build_unet

    assert_graph_matches(build_unet(), make_arrays("unet"), make_images(3, UNET_INPUT_SHAPE))


@pytest.mark.parametrize(
    ("architecture", "frame_count", "class_count"),
    [(SMALL, 1, 2), (SMALL, 128, 48), (DILATED, 37, 48), (PRETRAINED, 1, 2), (PRETRAINED, 37, 96)],
)
def test_tandem_graph_matches_keras_training_model(architecture, frame_count, class_count):
    from vsr_htk.nn.definitions import build_tandem

    model = build_tandem(architecture, class_count, window_length=frame_count, dropout_rate=0.25)
    images = make_images(frame_count, (CHANNELS, *architecture.input_size))
    assert_graph_matches(model, make_arrays(architecture.name, class_count), images)


@pytest.mark.parametrize("graph_name", ["unet", "tandem", "dilated", "pretrained"])
def test_shipped_graph_contains_no_weights(graph_name):
    graph = onnx.load(GRAPH_DIRECTORY / f"{graph_name}.onnx", load_external_data=False).graph
    external_names = {tensor.name for tensor in graph.initializer if tensor.external_data}
    input_names = {value.name for value in graph.input}
    assert external_names | input_names == {"images", *make_arrays(graph_name)}


def test_unet_output_is_independent_of_batch_boundaries():
    network, images = OnnxNetwork("unet", make_arrays("unet")), make_images(16, UNET_INPUT_SHAPE)
    batches = [network.predict(batch) for batch in np.split(images, [1, 4, 9])]
    assert np.array_equal(np.concatenate(batches), network.predict(images))


def test_ensemble_averages_centred_member_scores():
    members = [make_arrays("tandem", seed=seed) for seed in range(2)]
    first, second = (make_ensemble(member).compute_scores(ROIS) for member in members)
    assert first.shape == (STEPS_PER_FRAME * len(ROIS), 7)
    assert first.mean(axis=1) == pytest.approx(0, abs=1e-5)
    assert not np.allclose(first, second)
    assert make_ensemble(*members).compute_scores(ROIS) == pytest.approx((first + second) / 2)


def test_mirrored_inference_averages_a_clip_and_its_mirror_image():
    arrays = make_arrays("tandem")
    scores = [make_ensemble(arrays).compute_scores(rois) for rois in (ROIS, ROIS[..., ::-1])]
    actual = make_ensemble(arrays, mirror=True).compute_scores(ROIS)
    assert actual == pytest.approx(np.mean(scores, axis=0), abs=1e-4)


def test_used_network_is_picklable():
    ensemble = make_ensemble(make_arrays("tandem"))
    expected = ensemble.compute_scores(ROIS)
    assert np.array_equal(pickle.loads(pickle.dumps(ensemble)).compute_scores(ROIS), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time1.bias": np.zeros(3)}, r"'time1.bias' has shape \(3,\), expected \(128,\)"),
        ({"scores.bias": np.zeros(8)}, r"'scores.bias' has shape \(8,\), expected \(7,\)"),
        ({"scores.kernel": np.zeros((1, 1, 48, 0))}, r"expected \(1, 1, 48, 'class_count'\)"),
        ({"frame.kernel": np.zeros(())}, r"'frame.kernel' has shape \(\)"),
        ({"frame.bias": np.full(128, "text")}, "'frame.bias' has dtype <U4"),
        ({"frame.bias": None}, "'frame.bias' is missing"),
        ({"../graph.onnx": np.zeros(1)}, "'../graph.onnx' is not a weight"),
    ],
)
def test_invalid_arrays_are_rejected_by_name(changes, message):
    arrays = make_arrays("tandem") | changes
    with pytest.raises(ValueError, match=message):
        make_ensemble({name: array for name, array in arrays.items() if array is not None})


def test_inference_imports_no_training_library_and_disables_telemetry():
    script = (
        "import os, pickle, sys\n"
        "os.environ.pop('ORT_DISABLE_TELEMETRY', None)\n"
        "ensemble, rois = pickle.load(sys.stdin.buffer)\n"
        "ensemble.compute_scores(rois)\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    )
    payload = pickle.dumps((make_ensemble(make_arrays("tandem")), ROIS))
    process = subprocess.run(
        [sys.executable, "-c", script], input=payload, capture_output=True, check=True
    )
    telemetry_disabled, *modules = process.stdout.decode().split()
    assert telemetry_disabled == "1"
    assert {"onnxruntime", "onnx", "tensorflow", "keras"} & set(modules) == {"onnxruntime"}
