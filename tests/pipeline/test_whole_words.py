import numpy as np
import pytest

from support.toy_corpus import DIMENSION, compute_phoneme_mean
from vsr_htk.htk.labels import Label, read_mlf_by_stem
from vsr_htk.htk.models import read_models
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.symbols import SymbolTable

WORDS = {"hmm.units": "words", "hmm.states": 6, "hmm.mixtures": 1, "split.dev": 0}


def cut_silences(toy, id_, at_start, at_end):
    """Cut the silence at each end, or else make it still."""
    labels, path = toy.times[id_], toy.get_vector_path(id_)
    first, stop = (round(time * 50e-7) for time in (labels[0].end, labels[-1].start))
    rest = np.random.default_rng(first).normal(compute_phoneme_mean("sil"), 0.2, (12, DIMENSION))
    np.save(
        path,
        np.vstack(
            [rest[: 12 * (not at_start)], np.load(path)[first:stop], rest[: 12 * (not at_end)]]
        ),
    )


def test_each_word_gets_one_model_and_needs_no_pronunciation(toy, engine):
    del toy.lexicon["far"]
    result = toy.train(WORDS | {"hmm.model_states": {"far": 8}}, engine=engine)
    models = read_models(result.directory / "htk/41_realigned_pass2/hmmdefs").models
    assert {name: len(model.states) for name, model in models.items()} == {
        **dict.fromkeys(toy.lexicon, 6),
        **{"far": 8, "sil": 3, "sp": 1},
    }
    assert result.results["skipped"] == []
    assert result.results["scores"]["test"]["words"]["accuracy"] == 100


def test_optional_silence_follows_each_clip(toy, engine):
    cuts = {id_: (index % 2 == 0, index % 3 == 0) for index, id_ in enumerate(toy.rows)}
    for id_, cut in cuts.items():
        cut_silences(toy, id_, *cut)
    result = toy.train(WORDS | {"hmm.optional_silence": True}, engine=engine)
    labels = read_mlf_by_stem(result.directory / "htk/41_realigned/labels.mlf")
    found = [(each[0].name != "sil", each[-1].name != "sil") for each in labels.values()]
    expected = [cuts[id_] for id_ in toy.sets["train"]]
    assert np.sum(found, axis=0) == pytest.approx(np.sum(expected, axis=0), abs=4)
    assert result.results["scores"]["test"]["words"]["accuracy"] == 100


@pytest.mark.parametrize("marks_words", [True, False])
def test_aligned_phonemes_merge_into_words(marks_words):
    lexicon = {"a": (("ah",), ("ey",)), "bee": (("b", "iy"),)}
    symbols = SymbolTable(HmmSettings(units="words"), lexicon)
    rows = [("sil", None), ("ey", "a"), ("sil", None), ("b", "bee"), ("iy", None)]
    labels = [
        Label(name, index, index + 1, word=word if marks_words else None)
        for index, (name, word) in enumerate(rows)
    ]
    merged = [label[:3] for label in symbols.convert_alignment(labels, ["a", "bee"])]
    assert merged == [("sil", 0, 1), ("a", 1, 2), ("sil", 2, 3), ("bee", 3, 5)]
