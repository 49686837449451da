"""A trainer on the toy corpus, with feature sets that a test makes from its vectors."""

from contextlib import contextmanager

import numpy as np

from support.toy_corpus import RATE
from vsr_htk.config.load import load_recipe
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.pipeline.execution import ExecutionOptions
from vsr_htk.pipeline.run_state import load_run_context
from vsr_htk.plan.trainer import AcousticModelTrainer
from vsr_htk.runtime.hashing import hash_values


def load_toy_vectors(toy):
    return {id_: np.load(toy.get_vector_path(id_)).astype(np.float32) for id_ in toy.rows}


def build_feature_set(vectors, **fields):
    """`vectors` has each utterance's array by id."""
    return FeatureSet(
        frame_period=1 / RATE,
        dimension=next(iter(vectors.values())).shape[1],
        frame_counts={id_: len(each) for id_, each in vectors.items()},
        cache_keys={id_: hash_values(each.tolist()) for id_, each in vectors.items()},
        skip_reasons={},
        load_vectors=vectors.__getitem__,
        **fields,
    )


@contextmanager
def open_trainer(toy, features, overrides, engine="builtin"):
    """Yield the trainer, whose work directory is `ENGINE/htk`, and the recipe."""
    recipe, directory = load_recipe(toy.write_recipe(), overrides), toy.directory / engine
    with ExecutionOptions(engine, jobs=1).acquire_resources(directory, "train") as resources:
        dataset = load_run_context(recipe, directory, resources).dataset
        yield (
            AcousticModelTrainer(
                directory / "htk", resources, dataset, features, recipe.hmm, dataset.sets, toy.times
            ),
            recipe,
        )
