"""The utterances that `evaluate` scores: every row of a manifest, or a recipe's test set."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from vsr_htk.config.load import apply_overrides, load_recipe
from vsr_htk.config.schema import Recipe
from vsr_htk.corpus.dataset import Dataset, build_dataset
from vsr_htk.corpus.settings import CorpusSettings, SplitSettings
from vsr_htk.corpus.split import scan_split
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.features.extractors.files import FileSettings
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.plan.decode_settings import DecodeSettings
from vsr_htk.storage.model_file import ModelHeader
from vsr_htk.utils.errors import UsageError
from vsr_htk.utils.messages import raise_errors

_MANIFEST_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_LOCATOR_PREFIX = "features.locator."
_OVERRIDABLE_PREFIXES = (
    *("corpus.", "split.", "lexicon.", "noise.kind.", "noise.snr.", "noise.seed."),
    *("features.files.root.", "features.files.rate.", _LOCATOR_PREFIX),
)
# One set of every utterance, which is both train and test.
_WHOLE_CORPUS = SplitSettings(dev=0.0, test=0.0, resubstitution=True)


def is_manifest(source: str | Path) -> bool:
    return Path(source).suffix.lower() in _MANIFEST_SUFFIXES


def load_evaluation_recipe(
    source: str | Path, features: FeatureSettings, overrides: Mapping[str, Any]
) -> Recipe:
    """Return a recipe with the corpus, split, lexicon and noise of `source`, and `features`.

    Only the location of supplied vectors comes from `source`: a model's stored paths are not read.
    """
    for key in overrides:
        if not f"{key}.".startswith(_OVERRIDABLE_PREFIXES):
            allowed = ", ".join(prefix.rstrip(".") for prefix in _OVERRIDABLE_PREFIXES)
            raise UsageError(f"--set {key}: the model fixes this; `evaluate` takes {allowed}")
    if is_manifest(source):
        manifest_recipe = Recipe(
            name=Path(source).stem,
            corpus=CorpusSettings(kind="manifest", root=Path(source)),
            split=_WHOLE_CORPUS,
            features=FeatureSettings.model_validate(
                {"files": {"rate": _get_file_settings(features).rate}}
            ),
        )
        recipe = apply_overrides(manifest_recipe, overrides, "--set")
    else:
        recipe = load_recipe(source, overrides)
    update: dict[str, Any] = {}
    if features.input_spec.supplied:
        files = _get_file_settings(recipe.features)
        if files.root is None:
            raise UsageError(
                "The model was trained on supplied vectors: give their directory with "
                "--set features.files.root=DIRECTORY"
            )
        update["files"] = _get_file_settings(features).model_copy(
            update={"root": files.root, "rate": files.rate}
        )
    if changes := {key: overrides[key] for key in overrides if key.startswith(_LOCATOR_PREFIX)}:
        base = Recipe(corpus=recipe.corpus, features=FeatureSettings(locator=features.locator))
        update["locator"] = apply_overrides(base, changes, "--set").features.locator
    # The model has its own network, so the recipe's grammar is not read.
    decode = DecodeSettings.model_validate({"words": {"grammar": "none"}})
    return recipe.model_copy(
        update={"features": features.model_copy(update=update), "decode": decode, "published": ()}
    )


def _get_file_settings(features: FeatureSettings) -> FileSettings:
    """The extractors' sections are created at run time, so a type checker does not know them."""
    return dict(features)["files"]


def build_test_dataset(corpus: Corpus, recipe: Recipe, header: ModelHeader) -> Dataset:
    """Return a dataset with only the set `test`. The recipe's other sets need not exist."""
    sets, split_errors = scan_split(corpus, recipe.split)
    if isinstance(recipe.split.test, Path | tuple) and not recipe.split.resubstitution:
        split_errors = [error for error in split_errors if error.startswith("split.test")]
    raise_errors([*corpus.errors, *split_errors])
    if not sets["test"]:
        raise UsageError(f"the test set of {recipe.name} is empty")
    test_corpus = replace(
        corpus,
        speaker_by_id={id_: corpus.speaker_by_id[id_] for id_ in sets["test"]},
        pronunciations=corpus.pronunciations | header.lexicon,
    )
    dataset = build_dataset(
        test_corpus,
        _WHOLE_CORPUS,
        recipe.lexicon,
        recipe.skipping,
        "none",
        model_rules=header.text_rules,
    )
    raise_errors(dataset.errors)
    return replace(dataset, sets={"test": sets["test"]}, lexicon=dataset.lexicon | header.lexicon)
