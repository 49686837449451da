"""One instance of every JSON output, and the key paths of a JSON value.

Only the command line is used, so this runs on a released version as well as on the current code.
"""

import json
import re
import zipfile
from pathlib import Path

import numpy as np

RECIPE = """\
extends: demo
corpus: {root: corpus, synthetic: {speakers: 2, clips: 10}}
split: {dev: 0.2, test: 0.2}
features: {dct: {coefficients: 6, orders: [0, 1]}}
bootstrap: {mixtures: 1}
hmm: {mixtures: 1, contexts: none}
"""
EXECUTION_OPTIONS = ("--engine", "builtin", "--jobs", "1", "--cache", "cache")
SWEEP_OPTIONS = ("--vary", "hmm.states=2,3", "--folds", "2")

# Paths of the objects whose keys are data (speakers, words, file names), not part of the format.
_DATA_KEYED_PATH = re.compile(
    r"speakers|maps|clusters\[\]\.classes|trials\[\]\.words|names\.\w+|lexicon|planted|tracking"
    r"|step_seconds|steps\[\]\.(files|phases\[\])"
)


def list_key_paths(value, path=""):
    """Return the set of all key paths. `[]` stands for any index and `*` for any data key."""
    if isinstance(value, list):
        return set().union(*(list_key_paths(item, f"{path}[]") for item in value))
    key_paths = set()
    if isinstance(value, dict):
        for key, item in value.items():
            item_path = f"{path}.{'*' if _DATA_KEYED_PATH.fullmatch(path) else key}".lstrip(".")
            key_paths |= {item_path, *list_key_paths(item, item_path)}
    return key_paths


def collect_json_outputs(run_cli, video):
    """Run each command in the current directory, and return the parsed outputs by name.

    `run_cli(*arguments)` runs vsr-htk and returns its standard output.
    """
    Path("stored.yaml").write_text(RECIPE)
    run = "planned_run"
    run_cli(
        "train", "stored.yaml", "--set=hmm.contexts=cross-word", "--out", run, *EXECUTION_OPTIONS
    )
    run_cli("sweep", "stored.yaml", *SWEEP_OPTIONS, "--out", "sweep", *EXECUTION_OPTIONS)
    run_cli("train", _write_recipe_with_skips(), "--out", "skips", *EXECUTION_OPTIONS)
    run_cli("lips", "track", video, "--out", "tracks", "--jobs", "1")
    analyse = ("analyse", run, "--json", "--shuffles", "100", "--against", run)
    transcribe = ("transcribe", run, video, "--format", "json")
    texts = {
        "analyse": run_cli(*analyse, "--out", "analysis"),
        "fit_words": run_cli("fit-words", run, "--json"),
        "transcribe": run_cli(*transcribe),
        "transcribe_phones": run_cli(*transcribe, "--phones"),
        "model": zipfile.Path(f"{run}/model.vsr", "model.json").read_text(),
    }
    paths = {
        "analysis": "analysis/analysis.json",
        "lips_summary": "tracks/summary.json",
        "marker": f"{run}/vsr-htk.json",
        "plan": f"{run}/htk/plan.json",
        "results": f"{run}/results.json",
        "results_with_skips": "skips/results.json",
        "sweep": "sweep/sweep.json",
    }
    texts |= {name: Path(path).read_text() for name, path in paths.items()}
    return {name: json.loads(text) for name, text in texts.items()}


def _write_recipe_with_skips():
    """Write a corpus of supplied vectors that fills `skipped` and `no_hypothesis` in its results.

    Training utterance u0 and test utterance u5 have fewer frames than their models have states.
    """
    ids = [f"u{index}" for index in range(6)]
    generator = np.random.default_rng(0)
    Path("vectors").mkdir()
    for id_ in ids:
        np.save(f"vectors/{id_}.npy", generator.normal(size=(2 if id_ in ("u0", "u5") else 60, 2)))
    rows = "".join(f"{id_},speaker,,bee me\n" for id_ in ids)
    Path("manifest.csv").write_text(f"id,speaker,video,text\n{rows}")
    recipe = {
        "corpus": {"kind": "manifest", "root": "manifest.csv"},
        "split": {"dev": 0, "test": ids[4:]},
        "features": {"sets": "files", "files": {"root": "vectors"}},
        "hmm": {"mixtures": 1, "contexts": "none"},
        "skipping": {"limit": 1},
    }
    Path("skips.yaml").write_text(json.dumps(recipe))
    return "skips.yaml"
