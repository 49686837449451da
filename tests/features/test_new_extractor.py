"""Add an extractor to a copy of the package, with one new file and one registry line."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import vsr_htk
from vsr_htk.utils.resources import RECIPE_DIRECTORY, TEMPLATE_DIRECTORY

EXTRACTOR_SOURCE = """
import numpy as np
from pydantic import Field

from vsr_htk.features.extractors.base import Extractor, ExtractorSettings


class ProfileSettings(ExtractorSettings):
    bands: int = Field(default=8, ge=1, le=8, description="Number of horizontal bands.")


class ProfileExtractor(Extractor[ProfileSettings]):
    settings_class = ProfileSettings
    description = "The mean grey level of horizontal bands of the ROI."

    @property
    def dimension(self):
        return self.settings.bands

    def fit(self, data):
        return {"std": data.collect_samples(self._compute_band_means).std(axis=0)}

    def extract(self, inputs, arrays):
        return self._compute_band_means(inputs) / arrays["std"]

    def _compute_band_means(self, inputs):
        bands = np.array_split(inputs.rois, self.settings.bands, axis=1)
        return np.column_stack([band.mean(axis=(1, 2)) for band in bands])
"""
REGISTRY_LINE = '    "profile": resolve_name(f"{__name__}.profile:ProfileExtractor"),\n'
TRAINING_SCRIPT = """
import json, sys
import vsr_htk, vsr_htk.pipeline.train

vsr_htk.pipeline.train.write_run_report = lambda directory: None
recipe, older_model, video, split = sys.argv[1:]
for bands in (4, 6):
    overrides = {"features.sets": "profile", "features.profile.bands": bands}
    overrides["split"] = json.loads(split)
    vsr_htk.train(recipe, f"run{bands}", overrides, engine="builtin", jobs=1, cache="cache")
transcripts = [vsr_htk.Lipreader(model).transcribe(video) for model in ("run6", older_model)]
print(json.dumps([[token.text for token in transcript.tokens] for transcript in transcripts]))
"""


def install_extractor(import_directory):
    package = shutil.copytree(Path(vsr_htk.__file__).parent, import_directory / "vsr_htk")
    for resource_directory in (RECIPE_DIRECTORY, TEMPLATE_DIRECTORY):
        shutil.copytree(resource_directory, package / resource_directory.name, dirs_exist_ok=True)
    (package / "features/extractors/profile.py").write_text(EXTRACTOR_SOURCE)
    registry = package / "features/extractors/__init__.py"
    registry.write_text(registry.read_text().removesuffix("}\n") + REGISTRY_LINE + "}\n")


@pytest.mark.slow
def test_new_extractor_trains_and_transcribes_and_older_models_still_open(drawn, tmp_path):
    install_extractor(tmp_path / "src")
    older_model = drawn.directory / "model.vsr"
    video = min(drawn.recipe.parent.rglob("*.mov"))
    split = json.dumps(drawn.small_split)
    output = subprocess.check_output(
        [sys.executable, "-c", TRAINING_SCRIPT, drawn.recipe, older_model, video, split],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "src")},
    )

    # The runs share a cache, so their sizes differ only if the new key is part of the cache key.
    for bands in (4, 6):
        run_directory = tmp_path / f"run{bands}"
        results = json.loads((run_directory / "results.json").read_text())
        assert results["features"]["dimension"] == 3 * bands
        with zipfile.ZipFile(run_directory / "model.vsr") as model:
            settings = json.loads(model.read("model.json"))["frontend"]["settings"]
            assert np.load(model.open("frontend/profile/std.npy")).shape == (bands,)
        assert settings["profile"] == {"normalise": "mean", "orders": [0, 1, 2], "bands": bands}

    new_words, older_words = json.loads(output)
    expected = [token.text for token in vsr_htk.Lipreader(older_model).transcribe(video).tokens]
    assert new_words
    assert older_words == expected
