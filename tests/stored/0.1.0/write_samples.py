"""The script that wrote every sample here except `run/` and the video.

It is kept as a record, and as a starting point for the samples of a later release. It runs only on
commit 445e0ea, with tests/ on PYTHONPATH: `python write_samples.py WORK_DIRECTORY`. The work
directory appears in the samples, and was /data/vsr.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from vsr_htk.pipeline.model_file import read_model_file, write_model_file

from support.json_outputs import collect_json_outputs, list_key_paths
from vsr_htk import Lipreader, train

SAMPLE_DIRECTORY = Path(__file__).resolve().parent
VIDEO = "drawn1_001.mov"
VECTOR_STRIDE = 10
EXECUTION = {"engine": "builtin", "jobs": 1, "cache": "cache"}
SHAPE = {"features.sets": "shape", "features.shape.components": 4}
MODEL_OVERRIDES = {
    "pca": {"features.sets": "pca+flow", "features.pca.components": 4},
    "lda": {"features.learn": "lda", "features.lda.dimension": 8},
    "shape_robust": SHAPE | {"features.shape.inner": True},
    "shape_colour": SHAPE
    | {
        "features.shape.lips.classifier": "lips.npz",
        "features.shape.calibration": VIDEO,
        "features.shape.coordinates": "image",
    },
    "tandem": {
        "features.learn": "tandem",
        "features.tandem.steps": 30,
        "features.tandem.dimension": 8,
    },
}


def run_cli(*arguments):
    command = [sys.executable, "-m", "vsr_htk", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_archive(name, excluded_name):
    """Archive the directory `name`, without its HTML reports and anything named `excluded_name`."""

    def filter_member(member):
        return None if Path(member.name).name in ("report.html", excluded_name) else member

    with tarfile.open(SAMPLE_DIRECTORY / f"{name}.tar.xz", "w:xz") as archive:
        archive.add(name, filter=filter_member)


def round_tandem_kernels(path):
    """Round the kernels to multiples of 1/32, so that the model file compresses well."""
    model = read_model_file(path)
    kernels = {
        name: np.round(array * 32) / 32
        for name, array in model.arrays.items()
        if name.startswith("tandem/") and name.endswith(".kernel")
    }
    write_model_file(path, replace(model, arrays={**model.arrays, **kernels}))


def write_lip_samples():
    run_cli("lips", "train", VIDEO, "--out", "lips.npz", "--epochs", "60", "--jobs", "1")
    (SAMPLE_DIRECTORY / "lips").mkdir()
    shutil.copy("lips.npz", SAMPLE_DIRECTORY / "lips/classifier.npz")
    run_cli("lips", "track", VIDEO, "--classifier", "lips.npz", "--out", "tracks", "--jobs", "1")
    shutil.copy("tracks/drawn1_001.csv", SAMPLE_DIRECTORY / "lips/contours.csv")


def write_model_sample(name, overrides):
    train("stored.yaml", name, overrides, **EXECUTION)
    round_tandem_kernels(Path(name, "model.vsr"))
    directory = SAMPLE_DIRECTORY / "models" / name
    directory.mkdir(parents=True)
    shutil.copy(f"{name}/model.vsr", directory)
    lipreader = Lipreader(name)
    (directory / "transcript.json").write_text(lipreader.transcribe(VIDEO).to_json())
    np.save(directory / "vectors.npy", lipreader._frontend.apply(Path(VIDEO))[::VECTOR_STRIDE])


def write_samples():
    os.chdir(sys.argv[1])
    shutil.copy(SAMPLE_DIRECTORY / VIDEO, VIDEO)
    (SAMPLE_DIRECTORY / "json_keys").mkdir()
    for name, value in collect_json_outputs(run_cli, VIDEO).items():
        lines = "".join(f"{key_path}\n" for key_path in sorted(list_key_paths(value)))
        (SAMPLE_DIRECTORY / "json_keys" / f"{name}.txt").write_text(lines)
    write_archive("planned_run", excluded_name=None)
    write_archive("sweep", excluded_name="htk")
    write_lip_samples()
    for name, overrides in MODEL_OVERRIDES.items():
        write_model_sample(name, overrides)


if __name__ == "__main__":
    write_samples()
