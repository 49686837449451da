import subprocess
import sys
from pathlib import Path

import pytest

from vsr_htk.features import arrays
from vsr_htk.features.extractors import EXTRACTORS
from vsr_htk.features.inputs.settings import InputSpec, SuppliedSpec
from vsr_htk.features.settings import FeatureSettings

FILES = {"root": "vectors"}


def test_sets_are_a_list_or_a_string_of_joined_names():
    settings = FeatureSettings(sets="dct+shape")
    assert settings == FeatureSettings(sets=["dct", "shape"])
    assert FeatureSettings.model_validate(settings.model_dump(mode="json")) == settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sets": "plp"}, "should be 'dct', 'pca'"),
        ({"sets": "dct+dct"}, "more than once"),
        ({"sets": "files"}, r"files\.root"),
        ({"sets": "shape", "shape": {"inner": True, "lips": {"classifier": "colour"}}}, "inner"),
        ({"dct": {"coefficients": 64}, "region": {"width": 8, "height": 8}}, r"\(64\).*\(8x8\)"),
    ],
)
def test_invalid_settings_are_rejected_only_for_selected_sets(settings, message):
    with pytest.raises(ValueError, match=message):
        FeatureSettings(**settings)
    assert FeatureSettings(**settings | {"sets": "pca"}).dimension == 45


def test_conflicting_input_specs_are_rejected():
    first, second = (InputSpec(supplied=SuppliedSpec(Path(root), 25)) for root in "ab")
    assert first.merge(first).merge(InputSpec(rois=True)) == first._replace(rois=True)
    with pytest.raises(ValueError, match="different settings"):
        first.merge(second)


def test_extractor_sections_are_dumped_between_common_keys_and_learned_transforms():
    common_keys = ["sets", "rate", "learn", "locator", "region", "deltas"]
    expected_keys = [*common_keys, *EXTRACTORS, "mfcc", "lda", "tandem"]
    assert list(FeatureSettings().model_dump()) == expected_keys


def test_no_extractor_name_is_a_reserved_array_prefix():
    prefixes = {value for name, value in vars(arrays).items() if name.endswith("_PREFIX")}
    assert prefixes
    assert not (prefixes | {"calibration"}) & EXTRACTORS.keys()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"lda", "tandem"}),
        ({"sets": "shape", "learn": "lda"}, {"tandem", "region", "shape.lips.colour"}),
        (
            {"sets": "shape", "shape": {"lips": {"classifier": "colour"}}},
            {"lda", "tandem", "region"},
        ),
        ({"sets": "files", "files": FILES}, {"lda", "tandem", "region", "locator"}),
        ({"sets": "files", "files": FILES, "learn": "tandem"}, {"lda"}),
    ],
)
def test_unused_keys_follow_from_the_selected_inputs(settings, expected):
    settings = FeatureSettings(**settings)
    unselected_sets = {*EXTRACTORS, "mfcc"} - set(settings.sets)
    assert set(settings.list_unused_keys()) == expected | unselected_sets


@pytest.mark.parametrize(
    ("settings", "expected_sets"),
    [
        ({"sets": "shape+pca", "learn": "lda"}, ("dct", "shape")),
        ({"sets": "files"}, ("files",)),
        ({"sets": "files+flow"}, ("dct", "files")),
        ({"sets": "files", "learn": "tandem"}, ("dct", "files")),
    ],
)
def test_validation_settings_read_the_same_files_and_fit_nothing(settings, expected_sets):
    reduced = FeatureSettings(**settings, files=FILES, rate=50).reduce_for_validation()
    assert (reduced.sets, reduced.learn, reduced.rate) == (expected_sets, "none", 50)
    assert reduced.extractors[0].dimension in (1, None)


def test_loading_a_recipe_imports_no_heavy_library():
    script = (
        "import sys; from vsr_htk.config.load import load_recipe; "
        "load_recipe('demo', {'features.sets': 'dct+pca+flow+shape'}); print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "vsr_htk.features.extractors.flow" in modules
    assert not {"cv2", "numba", "sklearn", "av", "scipy"} & modules
