"""The AVLetters and Lombard GRID readers, and the names that split lists use."""

import json

import pytest

from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.dataset import build_dataset
from vsr_htk.corpus.read import detect_corpus_kind, read_corpus
from vsr_htk.corpus.settings import CorpusSettings, SplitSettings
from vsr_htk.corpus.skips import SkippingSettings
from vsr_htk.corpus.split import split_corpus
from vsr_htk.corpus.timed_labels import read_corpus_labels
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.resources import RECIPE_DIRECTORY


def create_corpus(root, kind, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    assert detect_corpus_kind(root) == kind
    return read_corpus(CorpusSettings(kind=kind, root=root))


def test_avletters_tests_on_the_third_repetition(tmp_path):
    names = [f"Lips/{name}_Anya-lips.mat" for name in ("A1", "A2", "Z3")]
    corpus = create_corpus(tmp_path, "avletters", [*names, "Audio/mfcc/Clean/A1_Anya.mfcc"])
    assert [utterance.words for utterance in corpus.utterances] == [("a",), ("a",), ("z",)]
    split = split_corpus(corpus, SplitSettings(dev=0, test=["*3"]))
    assert split == {"train": ["anya/a1", "anya/a2"], "dev": [], "test": ["anya/z3"]}


def test_avletters_defaults_to_the_whole_frame():
    overrides = {"corpus.kind": "avletters"}
    assert load_recipe("grid-dct", overrides).features.locator.method == "whole-frame"
    overrides["features.locator.method"] = "face"
    assert load_recipe("grid-dct", overrides).features.locator.method == "face"


def test_lombard_grid_excludes_misread_clips_and_reads_its_alignments(tmp_path):
    stems = ["s2_l_bbaj2n", "s2_p_bbaj2n", "s2_l_bbaf2n_WRONG_bbaf3n", "s5_p_bbaj2n"]
    phones = ["SIL_S", "b_B", "n_E", "SIL", "jh_B", "ax_I", "iy_E"]
    entries = [{"offset": n / 10, "duration": 0.1, "phone": x} for n, x in enumerate(phones)]
    (tmp_path / "alignment").mkdir()
    (tmp_path / "alignment/s2_l_bbaj2n.json").write_text(json.dumps({stems[0]: entries}))
    names = [f"{view}/{stem}.mov" for view in ("front", "side") for stem in stems]
    corpus = create_corpus(tmp_path, "lombard-grid", names)
    split = SplitSettings(dev=0, test=["s5"])
    dataset = build_dataset(corpus, split, LexiconSettings(), SkippingSettings(), "auto")

    (skip,) = dataset.skips.get_all()
    assert (skip.id, skip.stage) == ("s2/l_bbaf2n_wrong_bbaf3n", "exclusion")
    assert dataset.skips.find_violation() is None
    alignments, unaligned = read_corpus_labels(dataset)
    assert [(x.name, x.end / 1e7, x.word) for x in alignments["s2/l_bbaj2n"]] == [
        ("sil", 0.25, None),
        ("b", 0.35, "bin"),
        ("n", 0.45, None),
        ("sil", 0.55, None),
        ("jh", 0.65, "blue"),
        ("ey", 0.85, None),
    ]
    assert list(unaligned) == ["s2/p_bbaj2n"]


def test_lombard_grid_speaker_lists_are_disjoint():
    speakers = [
        (RECIPE_DIRECTORY / f"splits/lombard-grid-{name}.txt").read_text().split()
        for name in ("train", "dev", "test")
    ]
    assert (list(map(len, speakers)), len(set().union(*speakers))) == ([36, 4, 6], 46)


@pytest.fixture
def tcd_timit(tmp_path):
    (tmp_path / "PROMPTS.TXT").write_text("She had. (sa1)\nThis was. (sx3)\n")
    names = ["01M/Clips/straightcam/sa1", "01M/Clips/straightcam/sx3", "02F/Clips/straightcam/sx3"]
    return create_corpus(tmp_path, "tcd-timit", [f"volunteers/{name}.mp4" for name in names])


def select_test_ids(corpus, directory, text):
    (directory / "test.scp").write_text(text)
    return split_corpus(corpus, SplitSettings(dev=0, test=directory / "test.scp"))["test"]


@pytest.mark.parametrize(
    "name",
    [
        "volunteers/01M/Clips/straightcam/sx3.mp4",
        "volunteers/01M/Clips/straightcam/sx3",
        r"D:\TCD\volunteers\01M\Clips\30degcam\SX3.wav",
        "*/01M/sx3.lab",
    ],
)
def test_split_list_names_an_utterance_by_path(tcd_timit, tmp_path, name):
    assert select_test_ids(tcd_timit, tmp_path, name) == ["01M/sx3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("volunteers/03F/Clips/straightcam/sa1.mp4", "has no utterance"),
        ("straightcam/sx3.mp4", "is ambiguous"),
        ("speaker,id\n01M,sa1\n02F,\n", "line 3: the row has the speaker 02F, but no id"),
        ("id\n01M/sa1,02F/sx3\n", "line 2: has more cells"),
        ('id,note\n01M/sa1,"a\n02F/sx3,b\n', "line 2: a cell opens a quote"),
    ],
)
def test_unclear_split_list_is_rejected(tcd_timit, tmp_path, text, cause):
    with pytest.raises(VsrError, match=cause):
        select_test_ids(tcd_timit, tmp_path, text)


def test_ids_above_a_header_are_kept(tcd_timit, tmp_path):
    text = "My test set\n01M/sa1\nid\n02F/sx3\n"
    assert select_test_ids(tcd_timit, tmp_path, text) == ["01M/sa1", "02F/sx3"]


@pytest.mark.parametrize("text", ["0.1", "0,1", "10%", "1e-1"])
def test_quoted_number_is_a_fraction(text):
    assert SplitSettings(dev=text).dev == 0.1
