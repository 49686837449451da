from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from vsr_htk.corpus.settings import SplitSettings
from vsr_htk.corpus.split import scan_split, split_corpus
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.utils.errors import VsrError

SENTENCE_IDS = ["sa1", "sa2", *(f"sx{index}" for index in range(8))]


def build_corpus(female_count=6, male_count=4, names=SENTENCE_IDS):
    speaker_ids = [f"f{index}" for index in range(female_count)] + [
        f"m{index}" for index in range(male_count)
    ]
    return Corpus(
        speaker_by_id={f"{speaker}/{name}": speaker for speaker in speaker_ids for name in names},
        genders={speaker: speaker[0] for speaker in speaker_ids},
    )


def build_split(corpus=None, **settings):
    return split_corpus(corpus or build_corpus(), SplitSettings(**settings))


def get_set_sizes(sets):
    return [len(ids) for ids in sets.values()]


def get_speakers(ids):
    return {id_.split("/")[0] for id_ in ids}


def test_fractions_are_stratified_by_speaker_and_seeded():
    sets = build_split(test=0.2)
    assert get_set_sizes(sets) == [70, 10, 20]
    assert set(Counter(id_[:2] for id_ in sets["test"]).values()) == {2}
    assert sets == build_split(test=0.2) != build_split(test=0.2, seed=1)


def test_train_fraction_does_not_change_test_set():
    small = build_split(train=0.3)
    assert get_set_sizes(small) == [30, 10, 10]
    assert small["test"] == build_split()["test"]


@pytest.mark.parametrize("seed", range(5))
def test_speaker_split_is_stratified_by_gender(seed):
    sets = build_split(by="speaker", test=0.5, dev=0, seed=seed)
    assert sorted(speaker[0] for speaker in get_speakers(sets["test"])) == list("fffmm")
    assert get_speakers(sets["test"]).isdisjoint(get_speakers(sets["train"]))


@pytest.mark.parametrize(
    "choice", [{"by": "speaker"}, {"test": ["f0"]}, {"folds": 5}], ids=["sampled", "listed", "fold"]
)
def test_shared_sentences_of_test_speakers_are_in_no_set(choice):
    sets = build_split(exclude_from_test=["SA?"], **choice)
    assert {id_.split("/")[1] for id_ in sets["test"]} == set(SENTENCE_IDS[2:])
    assert get_speakers(sets["test"]).isdisjoint(get_speakers(sets["train"] + sets["dev"]))


def test_shared_sentences_go_to_train_unless_listed_for_test():
    sets = build_split(exclude_from_test=["sa1", "sa2"], test=0.5, dev=0)
    assert get_set_sizes(sets) == [50, 0, 50]
    assert sum("/sa" in id_ for id_ in sets["train"]) == 20
    assert build_split(exclude_from_test=["sa1"], test=["f0/sa1"])["test"] == ["f0/sa1"]


def test_folds_test_every_speaker_once():
    fold_speakers = [
        get_speakers(build_split(folds=4, fold=fold, by="speaker")["test"]) for fold in (1, 2, 3, 4)
    ]
    assert sorted(speaker for fold in fold_speakers for speaker in fold) == sorted(
        build_corpus().genders
    )
    assert all({speaker[0] for speaker in fold} == {"f", "m"} for fold in fold_speakers)


def test_dev_fraction_samples_remaining_utterances_of_training_speakers():
    listed = {"train": [f"f0/{name}" for name in SENTENCE_IDS[:6]], "test": ["f0/sx7"]}
    assert build_split(**listed)["dev"] == ["f0/sx4", "f0/sx5", "f0/sx6"]
    assert get_set_sizes(build_split(build_corpus(1, 1), train=["f0"], test=["m0"])) == [10, 0, 10]


def test_fractions_are_scaled_down_to_fit_beside_listed_set():
    assert get_set_sizes(build_split(train=0.8, test=["f0", "f1", "f2", "f3", "f4"])) == [44, 6, 50]


@pytest.mark.parametrize(
    "text",
    [
        "f0/sa1\nm1/sx3\n",
        "\ufeff# chosen\r\n\r\nM1\\SX3.mpg\r\n f0/sa1 \r\nf0/sa1",
        'My list;\nnote;ID\n;\nx;"f0/sa1"\ny;m1/sx3\n',
        "f0,sa1\nm1,sx3\n",
        "speaker,id\nf0,sa1\nm1,sx3\n",
    ],
)
def test_id_list_formats_give_equal_sets(tmp_path, text):
    (tmp_path / "ids.txt").write_bytes(text.encode())
    assert build_split(test=str(tmp_path / "ids.txt"))["test"] == ["f0/sa1", "m1/sx3"]


def test_speaker_prefix_of_id_is_optional():
    corpus = Corpus(speaker_by_id={"take_1": "Ann", "bo/u2": "bo", "u3": "bo"})
    assert build_split(corpus, test=["Ann/take 1", "u2"])["test"] == ["take_1", "bo/u2"]


def test_all_split_errors_are_reported_together(tmp_path):
    settings = SplitSettings(
        train=["f0", "f1/nope", "sa1"], dev=str(tmp_path / "m0"), test=["f0/sx1"]
    )
    _, errors = scan_split(build_corpus(), settings)
    expected = ["sa1 is ambiguous", "f1/nope", "write [m0]", "share 1 utterance: f0/sx1"]
    for error, text in zip(errors, expected, strict=True):
        assert text in error


def test_one_speaker_cannot_be_split_by_speaker():
    with pytest.raises(VsrError, match=r"split\.by: utterance"):
        build_split(build_corpus(1, 0), by="speaker")


@pytest.mark.parametrize(
    "settings",
    [{"train": 0.9}, {"test": 20}, {"test": True}, {"fold": 2}, {"folds": 3, "test": ["f0"]}],
)
def test_contradictory_settings_are_rejected(settings):
    with pytest.raises(ValidationError):
        SplitSettings(**settings)


@given(
    st.integers(2, 6),
    st.integers(1, 10),
    st.floats(0, 0.4),
    st.floats(0.01, 0.6),
    st.sampled_from(["utterance", "speaker"]),
    st.integers(0, 99),
)
def test_fractions_assign_every_utterance_exactly_once(
    speaker_count, clip_count, dev, test, by, seed
):
    corpus = build_corpus(speaker_count, 0, SENTENCE_IDS[:clip_count])
    sets = build_split(corpus, dev=dev, test=test, by=by, seed=seed)
    assert sorted(id_ for ids in sets.values() for id_ in ids) == sorted(corpus.speaker_by_id)


def remove_shared_sentences(ids):
    return [id_ for id_ in ids if "/sa" not in id_]


@pytest.mark.parametrize("by", ["utterance", "speaker"])
def test_resubstitution_replaces_only_the_test_set(by):
    settings = {"by": by, "exclude_from_test": ["sa1", "sa2"]}
    held_out, sets = build_split(**settings), build_split(resubstitution=True, **settings)
    assert (sets["train"], sets["dev"]) == (held_out["train"], held_out["dev"])
    assert sets["test"] == remove_shared_sentences(sets["train"]) != sets["train"]
    assert len(sets["dev"]) == 10
    assert set(sets["dev"]).isdisjoint(sets["train"] + sets["test"])


@pytest.mark.parametrize("by", ["utterance", "speaker"])
@pytest.mark.parametrize(("dev", "expected_sizes"), [(0, [100, 0, 100]), (0.2, [80, 20, 80])])
def test_resubstitution_with_zero_test_fraction_trains_on_all_but_dev(by, dev, expected_sizes):
    sets = build_split(resubstitution=True, test=0, dev=dev, by=by)
    assert get_set_sizes(sets) == expected_sizes
    assert sets["test"] == sets["train"]
    assert set(sets["dev"]).isdisjoint(sets["test"])


def test_zero_test_fraction_without_resubstitution_is_rejected():
    with pytest.raises(VsrError, match=r"split\.test is empty"):
        build_split(test=0)


@pytest.mark.parametrize("fold", [1, 2, 3, 4, 5])
def test_resubstitution_with_folds_scores_the_training_speakers(fold):
    settings = {"folds": 5, "fold": fold, "by": "speaker", "exclude_from_test": ["sa?"]}
    held_out, sets = build_split(**settings), build_split(resubstitution=True, **settings)
    assert (sets["train"], sets["dev"]) == (held_out["train"], held_out["dev"])
    assert sets["test"] == remove_shared_sentences(sets["train"])
    assert get_set_sizes(sets) == [70, 10, 56]
    assert get_speakers(sets["test"]).isdisjoint(get_speakers(held_out["test"] + sets["dev"]))


def test_resubstitution_names_exclusion_as_cause_of_empty_test_set():
    with pytest.raises(VsrError, match=r"split\.test is empty: split\.exclude_from_test"):
        build_split(resubstitution=True, test=0, exclude_from_test=["*"])
