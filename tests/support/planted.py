"""Seeded confusions with planted viseme classes, and run directories that contain them."""

import numpy as np

from vsr_htk.analysis.confusion import Confusion
from vsr_htk.htk.scoring import score
from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.storage.results import RESULTS_FILE, RunResults
from vsr_htk.utils.files import write_atomic, write_json
from vsr_htk.utils.tables import write_csv

PHONEMES = tuple(
    sorted(p for members in load_published_maps()["traditional"].classes.values() for p in members)
)


def draw_random_classes(rng, sizes=(6, 5, 4, 4, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1)):
    """Return a random partition of `PHONEMES` into classes of the given sizes."""
    order = rng.permutation(PHONEMES).tolist()
    return {
        f"c{index}": tuple(order.pop() for _ in range(size)) for index, size in enumerate(sizes)
    }


def _draw_channel(rng, classes, noise):
    """Return phoneme priors, and P(hypothesis | reference) with a row for each reference.

    With probability `noise` the hypothesis is drawn from the priors, and otherwise from the priors
    restricted to the reference's class.
    """
    priors = rng.uniform(1, 6, len(PHONEMES))
    priors /= priors.sum()
    same_class = np.array(
        [[any({a, b} <= set(m) for m in classes.values()) for b in PHONEMES] for a in PHONEMES]
    )
    weights = (same_class | np.eye(len(PHONEMES), dtype=bool)) * priors
    return priors, (1 - noise) * weights / weights.sum(axis=1, keepdims=True) + noise * priors


def draw_planted_matrix(rng, classes, noise=0.12, total=10_000):
    """Draw a matrix of `total` labels. If `classes` is empty, substitutions have no structure."""
    priors, probabilities = _draw_channel(rng, classes, noise)
    reference_counts = rng.multinomial(total, priors)
    matrix = rng.multinomial(reference_counts, probabilities)
    deletions, insertions = (rng.binomial(reference_counts, 0.03) for _ in range(2))
    return Confusion(PHONEMES, matrix, deletions, insertions)


def draw_planted_transcripts(classes, noise=0.1, utterance_count=60, seed=0):
    """Draw references and hypotheses by id. The references do not depend on `seed`."""
    reference_rng, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    priors, probabilities = _draw_channel(reference_rng, classes, noise)
    references, hypotheses = {}, {}
    for index in range(utterance_count):
        reference = reference_rng.choice(len(PHONEMES), 20, p=priors)
        hypothesis = rng.multinomial(1, probabilities[reference]).argmax(axis=1)
        id_ = f"s{index % 3}/u{index}"
        references[id_] = [PHONEMES[k] for k in reference]
        hypotheses[id_] = [PHONEMES[k] for k in hypothesis if rng.random() > 0.03]
    return references, hypotheses


def write_transcripts(path, transcripts):
    write_atomic(
        path, "".join(" ".join([id_, *labels]) + "\n" for id_, labels in transcripts.items())
    )
    return path


def write_run(run_directory, tasks, dev_tasks=None, **results):
    """Write a run directory. `results` overrides keys of its results.json.

    `tasks` and `dev_tasks` hold the (references, hypotheses) of each task on test and on dev.
    """
    scores = {}
    for set_name, set_tasks in (("dev", dev_tasks or {}), ("test", tasks)):
        for task, sides in set_tasks.items():
            for name, transcripts in zip(("references", "hypotheses"), sides, strict=True):
                write_transcripts(run_directory / name / f"{set_name}.{task}.txt", transcripts)
            scores.setdefault(set_name, {})[task] = score(*sides).counts.to_dict()
    references, _ = next(iter(tasks.values()))
    rows = [(id_, id_.split("/")[0], "test") for id_ in references]
    write_csv(run_directory / "utterances.csv", [("id", "speaker", "set"), *rows])
    defaults = {
        "engine": "builtin",
        "name": run_directory.name,
        "synthetic": False,
        "planted": None,
        "units": {"kind": "phonemes", "map": None, "labels": PHONEMES},
        "scores": scores,
        "utterances": {"test": {"given": len(rows), "used": len(rows)}},
        "features": {"dimension": 1, "rate": 25},
        **{key: [] for key in ("skipped", "no_hypothesis", "tuning", "training", "notes")},
        **{key: {} for key in ("chosen", "tracking", "seconds", "step_seconds")},
        "versions": {},
        "checksums": {},
    }
    document = RunResults.model_validate(defaults | results)
    write_json(run_directory / RESULTS_FILE, document.model_dump(mode="json"))
    return run_directory


def convert_to_sets(classes):
    return {frozenset(members) for members in classes}
