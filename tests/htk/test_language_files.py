import math
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.engine.htk_errors import describe_failure
from vsr_htk.lang.bigram import build_bigram_network
from vsr_htk.lang.contexts import build_label_sequence, format_reachable_models
from vsr_htk.lang.phones import ACOUSTIC_CLASSES, PHONEMES
from vsr_htk.plan.questions import build_questions

phone_sequences = st.lists(
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=4).map(tuple), min_size=1
)


def test_cross_word_and_word_internal_context_expansion():
    pronunciations = [("b", "ih"), ("ey",)]
    assert " ".join(build_label_sequence(pronunciations, "cross-word", True)) == (
        "sil sil-b+ih b-ih+ey sp ih-ey+sil sp sil"
    )
    assert (
        " ".join(build_label_sequence(pronunciations, "word-internal", False))
        == "sil b+ih b-ih ey sil"
    )


@given(phone_sequences, st.sampled_from(["cross-word", "word-internal"]))
def test_reachable_models_include_every_model_of_sentence(pronunciations, contexts):
    used_models = set(build_label_sequence(pronunciations, contexts, False)) - {"sil"}
    assert used_models and used_models <= set(
        format_reachable_models(pronunciations, contexts).split()
    )


@given(phone_sequences)
def test_bigram_probabilities_sum_to_one_for_every_history(sentences):
    network = build_bigram_network(sentences)
    arcs = defaultdict(dict)
    for start, end, score in network.arcs:
        arcs[start][end] = math.exp(score)
    back_off = network.words.index(None)
    unigram = arcs.pop(back_off)
    assert len(arcs) > 1
    for outgoing in arcs.values():
        probabilities = [
            max(outgoing.get(word, 0), outgoing[back_off] * p) for word, p in unigram.items()
        ]
        assert sum(probabilities) == pytest.approx(1)


def test_questions_cover_cmudict_without_duplicates():
    classes = {name: members.split() for name, members in ACOUSTIC_CLASSES.items()}
    assert len(PHONEMES) == 39
    assert {p for members in classes.values() for p in members} == set(PHONEMES)
    questions = build_questions(["b", "m", "iy"], classes)
    left_patterns = sorted(patterns for name, patterns in questions if name.startswith("L_"))
    assert left_patterns == [("b-*",), ("b-*", "m-*"), ("iy-*",), ("m-*",), ("sil-*",)]


def test_first_htk_error_is_explained():
    output = "  ERROR [+7332]  CreateInsts: Cannot have successive Tee models\n  ERROR [+2321] x\n"
    assert describe_failure(output, 164).startswith("the tee model")
    assert describe_failure("  ERROR [+9999]  Odd: thing\n", 15) == "HTK error +9999: Odd: thing"
    assert "Segmentation fault" in describe_failure("", -11)
