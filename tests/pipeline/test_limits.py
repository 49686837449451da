"""`validate` and `train` refuse the same inputs, before the work that would fail."""

import numpy as np
import pytest

from vsr_htk import validate
from vsr_htk.engine import selection
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.symbols import SymbolTable
from vsr_htk.utils.errors import VsrError


@pytest.fixture
def unusable_htk(monkeypatch):
    """An engine that is selected as HTK, and fails the test if it is given any work."""

    class UnusableEngine(selection.BuiltinEngine):
        name = "htk"

        def run(self, *arguments):
            pytest.fail("the engine was run")

    monkeypatch.setitem(selection._FACTORIES, "htk", UnusableEngine)


def assert_refused(toy, overrides, engine, expected):
    [error] = validate(toy.write_recipe(), overrides, 1, engine=engine).errors
    assert expected in error
    with pytest.raises(VsrError) as raised:
        toy.train(overrides, engine=engine)
    assert str(raised.value) == error
    assert not list(toy.directory.glob("run/htk/*"))


@pytest.mark.parametrize(
    ("dimension", "engine", "expected"),
    [(1251, "htk", "reads at most 1,250"), (8192, "builtin", "holds at most 8,191")],
)
def test_too_many_values_per_frame(toy, unusable_htk, dimension, engine, expected):
    for index, id_ in enumerate(toy.rows):
        np.save(toy.get_vector_path(id_), np.full((40, dimension), index, np.float16))
    assert_refused(toy, {}, engine, expected)


def test_too_low_a_frame_rate_for_htk(toy, unusable_htk):
    assert_refused(toy, {"features.files.rate": 9}, "htk", "reads at least 10 Hz")


def test_too_many_phones_for_a_cross_word_loop(toy):
    for index in range(100):
        toy.lexicon[f"w{index}x"] = [" ".join(f"q{index}{letter}" for letter in "abcd")]
        toy.grammar_words.append(f"w{index}x")
    overrides = {"hmm.contexts": "word-internal"}
    assert_refused(toy, overrides, "builtin", "recognition of 407 phones needs 67,750,848")


def test_too_long_an_utterance_for_herest(toy, unusable_htk):
    toy.add("speaker0/long", " ".join(["bee", "far"] * 600), "train")
    assert_refused(toy, {}, "htk", "speaker0/long: too long for HERest")


def test_long_phone_names_get_distinct_symbols_that_hvite_can_expand():
    phones = ("q" * 45 + "a", "q" * 45 + "b", "q" * 60 + "a", "q" * 60 + "b")
    symbols = SymbolTable(HmmSettings(), {"word": (phones,)}).unit_symbols.values()
    assert len(set(symbols)) == 4
    assert max(map(len, symbols)) == 26
