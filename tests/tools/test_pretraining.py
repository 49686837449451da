import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

TOOL_DIRECTORY = Path(__file__).parents[2] / "tools/pretraining"
WORDS = {"a": [[1, 2]], "b": [[3, 4]], "c": [[5, 6]], "d": [[7, 8]]}


@pytest.fixture
def import_tool(monkeypatch):
    monkeypatch.syspath_prepend(TOOL_DIRECTORY)
    yield importlib.import_module
    for path in TOOL_DIRECTORY.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture
def dataset(import_tool):
    """Pixel 0 of each ROI is its class, and pixel 1 is its speaker's index."""
    module, rng = import_tool("dataset"), np.random.default_rng(0)
    clips, rois = [], []
    for index in range(12):
        words = [str(rng.choice(["a", "b"])), str(rng.choice(["c", "d"]))]
        states = [0, *WORDS[words[0]][0], *WORDS[words[1]][0], 0]
        classes = np.repeat(states, rng.integers(6, 12, len(states)))
        frames = range(len(rois), len(rois) + len(classes))
        subset = "dev" if index == 5 else "train"
        labels = classes.repeat(module.LABELS_PER_FRAME)
        clips.append(module.Clip("corpus", subset, f"s{index % 3}", words, frames, labels))
        for class_index in classes:
            rois.append(rng.integers(256, size=(module.STORED_HEIGHT, module.STORED_WIDTH)))
            rois[-1][0, :2] = class_index, index % 3
    return module.Dataset(clips, np.array(rois, np.uint8), 9, WORDS)


@pytest.mark.parametrize("splice", [0, 1])
def test_windows_show_their_classes_and_one_training_speaker(import_tool, dataset, splice):
    sampler = import_tool("windows").WindowSampler(dataset, dataset.select_clips("train"))
    batch = sampler.sample_windows(200, np.random.default_rng(0), 1, splice)
    classes, speakers = np.moveaxis(sampler.images[batch["rows"], 0, :2], -1, 0)
    assert (speakers == speakers[:, :1, :1]).all()
    assert not np.isin(batch["rows"], dataset.clips[5].frames).any()
    nearest = np.where(batch["blends"] < 0.5, classes[..., 0], classes[..., 1])[:, 1:-2]
    agreements = [
        np.mean(np.roll(nearest.repeat(2, axis=1), lag, axis=1) == batch["classes"])
        for lag in (-1, 0, 1)
    ]
    assert np.argmax(agreements) == 1
    assert agreements[1] > 0.95


@pytest.mark.parametrize("offset", [-12, 0, 7])
def test_realignment_recovers_an_offset_despite_noise(import_tool, dataset, offset):
    classes = dataset.clips[0].classes
    expected = np.roll(classes, offset)
    noise = np.random.default_rng(0).normal(0, 0.3, (len(classes), dataset.class_count))
    scores = 3 * np.eye(dataset.class_count)[expected] + noise
    assert np.array_equal(import_tool("realign").realign_classes(classes, scores), expected)


@pytest.mark.slow
def test_training_resumes_from_its_checkpoint(import_tool, dataset, tmp_path, monkeypatch, capsys):
    train, output = import_tool("train"), tmp_path / "weights.npz"
    monkeypatch.setattr(train, "read_dataset", lambda directory: dataset)
    for steps in ("1", "2"):
        arguments = ["train.py", "dataset", str(output), "--batch-size", "2", "--steps", steps]
        monkeypatch.setattr(sys, "argv", arguments)
        train.main()
    import_tool("evaluate").print_dev_accuracy(dataset, output)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[:2] for line in lines] == [
        ["step", "1:"],
        ["step", "2:"],
        ["weights", "corpus"],
    ]


@pytest.mark.slow
def test_distillation_ignores_the_labels(import_tool, dataset, tmp_path, monkeypatch):
    train = import_tool("train")
    monkeypatch.setattr(train, "read_dataset", lambda directory: dataset)

    def train_weights(name, *options):
        path = tmp_path / f"{name}.npz"
        arguments = ["train.py", "dataset", str(path), "--batch-size", "2", "--steps", "2"]
        monkeypatch.setattr(sys, "argv", [*arguments, "--dropout", "0", *options])
        train.main()
        return np.load(path)["scores.bias"]

    train_weights("teacher", "--architecture", "teacher")
    options = ["--teachers", str(tmp_path / "teacher.npz")]
    expected = train_weights("student", *options)
    sample_batch = train.sample_batch

    def sample_mislabelled_batch(*arguments):
        batch = sample_batch(*arguments)
        return batch | {"classes": 0 * batch["classes"]}

    monkeypatch.setattr(train, "sample_batch", sample_mislabelled_batch)
    assert np.array_equal(train_weights("mislabelled", *options), expected)
    assert not np.array_equal(train_weights("supervised"), expected)
