"""Timed labels that do not fit their video or transcript."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vsr_htk
from support.toy_corpus import ToyCorpus
from vsr_htk.corpus.label_checks import count_phoneme_errors
from vsr_htk.htk.labels import format_mlf
from vsr_htk.utils.errors import VsrError


@pytest.fixture
def corpus(tmp_path):
    corpus = ToyCorpus(tmp_path)
    for number, text in enumerate(["bee far to", "me moo tea", "far far me", "to tea bee"]):
        corpus.add(f"ann/u{number}", text, "train" if number < 3 else "test")
    return corpus


def write_labels(corpus):
    (corpus.directory / "times.mlf").write_text(format_mlf(corpus.times))
    return {"timed_labels.source": corpus.directory / "times.mlf"}


def validate_labels(corpus):
    return vsr_htk.validate(corpus.write_recipe(), write_labels(corpus), jobs=1)


def scale_times(labels, factor):
    return [x._replace(start=round(x.start * factor), end=round(x.end * factor)) for x in labels]


def test_labels_without_silences_fit(corpus):
    corpus.times["ann/u0"] = corpus.times["ann/u0"][1:-1]
    result = validate_labels(corpus)
    assert (result.errors, result.unusable) == ([], [])


@pytest.mark.parametrize(
    ("factor", "cause"),
    [(0.0025, "1/25000 s"), (1e-4, "milliseconds"), (10, "10 ns"), (2, "2 times as long")],
)
def test_wrong_time_unit_stops_validate_and_train(corpus, factor, cause):
    corpus.times = {id_: scale_times(labels, factor) for id_, labels in corpus.times.items()}
    (error,) = validate_labels(corpus).errors
    assert cause in error
    assert "time unit of an MLF is 100 ns" in error
    with pytest.raises(VsrError, match=cause):
        corpus.train(write_labels(corpus))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda times: scale_times(times["ann/u0"], 1.5), "but its video lasts"),
        (lambda times: scale_times(times["ann/u0"], 0.5), "but its video lasts"),
        (lambda times: scale_times(times["ann/u0"][1:-1], 0.1), "but its video lasts"),
        (lambda times: times["ann/u0"][::-1], "out of order"),
        (lambda times: times["ann/u1"], "are for other words"),
        (lambda times: times["ann/u0"][:3], "are for other words"),
        (lambda times: [x._replace(word="me") for x in times["ann/u0"]], "have the words"),
    ],
    ids=["long", "short", "short-without-silence", "reversed", "swapped", "truncated", "words"],
)
def test_utterance_with_wrong_labels_is_skipped_with_cause(corpus, damage, cause):
    corpus.times["ann/u0"] = damage(corpus.times)
    ((id_, reason),) = validate_labels(corpus).unusable
    assert id_ == "ann/u0"
    assert cause in reason


@given(st.text("abc", max_size=5), st.lists(st.sampled_from("xy"), max_size=3))
def test_error_count_is_the_min_edit_distance_over_pronunciations(phonemes, words):
    def compute_distance(first, second):
        if not first or not second:
            return len(first) + len(second)
        return min(
            compute_distance(first[1:], second[1:]) + (first[0] != second[0]),
            compute_distance(first[1:], second) + 1,
            compute_distance(first, second[1:]) + 1,
        )

    lexicon = {"x": ("a", "bc"), "y": ("ca",)}
    references = map("".join, itertools.product(*(lexicon[word] for word in words)))
    expected = min(compute_distance(phonemes, reference) for reference in references)
    assert count_phoneme_errors(list(phonemes), words, lexicon) == expected
