import io
from collections import Counter
from dataclasses import replace
from itertools import chain, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.fitting.costs import Costs, build_uniform_costs, confusion_costs
from vsr_htk.fitting.fit import choose_word_cost, fit_words, phonemes_of, strip_positions
from vsr_htk.htk.network_grammar import parse_grammar
from vsr_htk.utils.errors import VsrError

LEXICON = {
    "bat": [("b", "ae", "t")],
    "mat": [("m", "ae", "t")],
    "pit": [("p", "ih", "t"), ("p", "iy", "t")],
    "it": [("ih", "t")],
}
PHONEMES = phonemes_of(LEXICON)
LIPS = {"lips": ("p", "b", "m")}
# The recogniser reports /m/ as /p/, and never mistakes /b/.
CONFUSIONS = Counter({(p, p): 50 for p in PHONEMES - {"m"}} | {("m", "p"): 40, ("m", "m"): 10})


def fit_text(text, costs, grammar=None, lexicon=LEXICON):
    network = parse_grammar(grammar, "test").network() if grammar else None
    return fit_words({"u": text.split()}, lexicon, costs, network)["u"]


def test_words_span_their_phonemes_and_exclude_silence():
    assert fit_text("sil b ae t sp p iy t sil", build_uniform_costs(PHONEMES)) == [
        ("bat", 1, 4),
        ("pit", 5, 8),
    ]


def test_silence_alone_gives_no_words_even_in_a_grammar():
    assert fit_text("sil", build_uniform_costs(PHONEMES), "( bat )") == []


def test_confusion_costs_distinguish_words_with_identical_visemes():
    assert fit_text("p ae t", confusion_costs(PHONEMES, CONFUSIONS))[0].word == "mat"
    for costs in (build_uniform_costs(PHONEMES, LIPS), confusion_costs(PHONEMES, CONFUSIONS, LIPS)):
        assert fit_text("m ae t", costs) == fit_text("b ae t", costs) == fit_text("p ae t", costs)


def test_a_grammar_supplies_a_word_that_was_not_recognised():
    lexicon = LEXICON | {"up": [("ih", "p")]}
    fitted = fit_text(
        "b ae t m ae t", confusion_costs(PHONEMES, CONFUSIONS), "( bat up mat )", lexicon
    )
    assert fitted == [("bat", 0, 3), ("up", 3, 3), ("mat", 3, 6)]


def test_a_grammar_can_loop():
    fitted = fit_text("ih t ih t ih t b ae t", build_uniform_costs(PHONEMES), "( { [it] } bat )")
    assert [item.word for item in fitted] == ["it", "it", "it", "bat"]


def test_the_word_cost_is_tuned_against_spurious_words():
    hypothesis, reference = {"u": ["b", "ae", "t", "ih", "t"]}, {"u": ["bat"]}
    costs = choose_word_cost(hypothesis, reference, LEXICON, build_uniform_costs(PHONEMES))
    assert strip_positions(fit_words(hypothesis, LEXICON, costs)) == reference


def test_unknown_phonemes_and_words_are_named():
    with pytest.raises(VsrError, match="no costs for zh"):
        fit_text("zh", build_uniform_costs(PHONEMES))
    with pytest.raises(VsrError, match="no pronunciation: cat"):
        fit_text("t", build_uniform_costs(PHONEMES), "( cat )")


def test_costs_round_trip_through_npz_without_pickling():
    costs, file = replace(confusion_costs(PHONEMES, CONFUSIONS), word=1.5), io.BytesIO()
    np.savez(file, allow_pickle=False, **costs.to_arrays())
    loaded = Costs.from_arrays(np.load(io.BytesIO(file.getvalue())))
    assert (loaded.phonemes, loaded.word) == (costs.phonemes, 1.5)
    assert np.array_equal(loaded.substitute, costs.substitute)


@pytest.mark.parametrize(
    "overrides",
    [{"version": 2}, {"word": -1.0}, {"word": np.nan}, {"delete": [1.0]}, {"insert": "x"}],
)
def test_invalid_cost_arrays_are_rejected(overrides):
    with pytest.raises(VsrError):
        Costs.from_arrays(build_uniform_costs(PHONEMES).to_arrays() | overrides)


symbols = st.sampled_from("abc")
pairs = st.tuples(symbols | st.none(), symbols | st.none()).filter(any)
confusions = st.dictionaries(pairs, st.integers(1, 500))


@given(confusions)
def test_outcome_probabilities_sum_to_one_for_each_reference_phoneme(counts):
    costs = confusion_costs("abc", counts)
    total = np.exp(-costs.substitute).sum(1) + np.exp(-costs.delete) + np.exp(-costs.insert).sum()
    assert np.allclose(total, 1)


def compute_edit_cost(reference, hypothesis, costs):
    reference, hypothesis = (
        [costs.phonemes.index(p) for p in item] for item in (reference, hypothesis)
    )
    row = np.cumsum([0, *costs.insert[hypothesis]])
    for reference_index in reference:
        previous_row, row = row, row + costs.delete[reference_index]
        for column, hypothesis_index in enumerate(hypothesis):
            row[column + 1] = min(
                row[column + 1],
                previous_row[column] + costs.substitute[reference_index, hypothesis_index],
                row[column] + costs.insert[hypothesis_index],
            )
    return row[-1]


@given(
    confusions,
    st.sets(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=3),
    st.text("abc", min_size=1, max_size=4),
    st.floats(0, 2),
    st.booleans(),
)
def test_the_fitted_sentence_has_the_minimum_cost(
    counts, words, hypothesis, word_cost, constrained
):
    costs = replace(confusion_costs("abc", counts), word=word_cost)
    lexicon = {word: [tuple(word)] for word in sorted(words)}
    grammar = f"$w = {' | '.join(lexicon)}; ( $w $w [$w] )" if constrained else None
    lengths = (2, 3) if constrained else range(5)

    def compute_total_cost(sentence):
        return compute_edit_cost("".join(sentence), hypothesis, costs) + word_cost * len(sentence)

    fitted = [item.word for item in fit_text(" ".join(hypothesis), costs, grammar, lexicon)]
    sentences = chain.from_iterable(product(lexicon, repeat=length) for length in lengths)
    assert len(fitted) in lengths
    assert compute_total_cost(fitted) == pytest.approx(min(map(compute_total_cost, sentences)))
