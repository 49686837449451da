import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from support.planted import PHONEMES, write_transcripts
from vsr_htk.analysis.matrix_files import read_confusion_csv
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.analysis.sources import read_source
from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.results import format_results
from vsr_htk.htk.scoring import Counts, score
from vsr_htk.lang.map_files import load_map
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.report.json_view import serialise_analysis
from vsr_htk.utils.errors import InputError, UsageError, VsrError

FAST_SETTINGS = AnalysisSettings(shuffles=100)
MATRIX = "ref,p,b,f,del\np,1200,3,0,1\nb,4,8,0,2\nf,0,1,9,0\nins,1,0,2,0\n"
REFERENCES = {"u": ["sil", "p", "b", "f"], "v": ["p", "p"], "w": ["f"]}
HYPOTHESES = {"u": ["b", "b", "f", "sil"], "v": ["p", "p", "f"]}


@pytest.fixture(scope="module")
def write_input(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")

    def write_file(text, name="input.csv"):
        (directory / name).write_bytes(text.encode())
        return directory / name

    return write_file


@pytest.mark.parametrize("name", ["jeffers", "neti", "hazen", "bozkurt", "lee"])
def test_the_five_maps_cover_cmudict(name):
    viseme_map = load_map(name)
    assert set(viseme_map.transcribe(PHONEMES)) == set(viseme_map.classes)


def test_in_jeffers_hh_joins_the_next_viseme():
    spans = load_map("jeffers").compute_spans(["sil", "hh", "ow", "p", "m", "hh"])
    assert spans == [("sil", 0, 1), ("B", 1, 3), ("C", 3, 4), ("C", 4, 6)]


def test_a_misspelt_map_name_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean jeffers"):
        load_map("jefers")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.txt", "# mine\nboth lips: p b\n\nteeth: f, n\n"),
        ("m.csv", "both lips,p,b\nteeth,f,n\n"),
        ("m.csv", "\ufeffMy map;\r\n;\r\nViseme;Phonemes\r\nboth lips;/p, b/\r\nteeth;f n\r\n"),
        ("m.csv", "phoneme,class,remark\np,both lips,shut\nf,teeth,\nb,both lips,\nn,teeth,\n"),
        ("m.tsv", "class\tphoneme\nboth lips\tp\n\tb\nteeth\tf\n\tn\n"),
        ("m.yaml", "both lips: [p, b]\nteeth: f n\n"),
        ("m.json", '{"name": "x", "classes": {"both lips": ["p", "b"], "teeth": ["f", "n"]}}'),
    ],
)
def test_every_map_file_layout_is_parsed(write_input, name, text):
    assert load_map(write_input(text, name)).classes == {
        "both lips": ("p", "b"),
        "teeth": ("f", "n"),
    }


def test_a_phoneme_listed_twice_is_named_with_both_classes(write_input):
    with pytest.raises(InputError, match=r"m\.txt.*/b/ twice, in A and in B"):
        load_map(write_input("A: p b\nB: f b\n", "m.txt"))


def test_a_phoneme_that_the_users_map_lacks_is_named(write_input):
    with pytest.raises(VsrError, match="does not list b f"):
        analyse(write_input(MATRIX), maps=[write_input("A: p\n", "m.txt")], settings=FAST_SETTINGS)


def test_a_user_map_is_the_focus_and_does_not_replace_a_published_map(write_input):
    findings = analyse(
        write_input(MATRIX), maps=[write_input("A: P F\nB: B\n", "lee.txt")], settings=FAST_SETTINGS
    ).findings
    assert (findings.focus, findings.maps["my_lee"].intra, findings.maps["lee"].intra) == (
        "my_lee",
        0,
        7,
    )


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        MATRIX.replace("ref,p,b,f,del", "REF,P,B,F,<eps>").replace("ins", "<eps>"),
        "\ufeffTable 1;;\r\n;;\r\n"
        + MATRIX.replace(",", ";").replace("\n", "\r\n")
        + "Source: us\r\n",
        MATRIX.replace(",0", ",").replace("ref", "").replace("del", "(Del)"),
        MATRIX.replace("1200", '"1,200"').replace(",8", ",8.0"),
        "x,p,b,f,del,Total\nins,1,0,2,0,3\nf,0,1,9,0,10\nb,4,8,0,2,14\np,1200,3,0,1,1204\n",
    ],
)
def test_every_matrix_file_layout_is_parsed(write_input, text):
    confusion = read_confusion_csv(write_input(text))
    assert confusion.matrix.tolist() == [[1200, 3, 0], [4, 8, 0], [0, 1, 9]]
    assert confusion.counts == Counts(1217, 8, 3, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX.replace("1200", "0.75"), "line 2: '0.75' is not a count"),
        (MATRIX.replace("1200", "1.200"), "not a count"),
        (MATRIX.replace("1200", "-3"), "not a count"),
        (MATRIX.replace("\nb,", "\np,"), "two rows for p"),
        (MATRIX.replace("b,4,8,0,2", "b,4,8"), "line 3: this row has 3 cells and the header 5"),
        ("x,p,b,ins\np,1,2,3\nb,1,2,3\ndel,1,1,0\n", "rows must be reference labels"),
        ("1,2,3\n4,5,6\n", "same labels"),
        ("", "not a confusion matrix"),
    ],
)
def test_an_invalid_matrix_is_rejected_with_its_cause(write_input, text, message):
    with pytest.raises(InputError, match=message):
        read_confusion_csv(write_input(text))


@example(0, 0, "")
@given(st.integers(0, len(MATRIX)), st.integers(0, 30), st.text(',;"\n019pb: -[{', max_size=8))
def test_corrupted_files_give_a_result_or_an_error_naming_the_file(
    write_input, start, length, replacement
):
    text = MATRIX[:start] + replacement + MATRIX[start + length :]
    if text == MATRIX:
        assert read_source(write_input(text)).matrix.counts.H == 1217
    for read_input in (
        # The study of confusions is slow, so only a quarter of the examples reach it.
        lambda: (
            read_source(write_input(text)).matrix.counts.to_dict()
            if start % 4
            else serialise_analysis(analyse(write_input(text), settings=FAST_SETTINGS))
        ),
        lambda: dict(load_map(write_input(text)).classes),
        lambda: dict(load_map(write_input(text, "input.yaml")).classes),
    ):
        try:
            assert json.dumps(read_input(), allow_nan=False)
        except VsrError as error:
            assert "input." in str(error)


@given(st.lists(st.integers(0, 10**7), min_size=4, max_size=4), st.sampled_from(",;\t"))
def test_valid_matrices_are_accepted(write_input, counts, delimiter):
    text = "ref,p,b\np,{},{}\nb,{},{}\n".format(*counts).replace(",", delimiter)
    assert read_confusion_csv(write_input(text)).matrix.ravel().tolist() == counts


def test_transcripts_mlfs_and_hresults_output_give_the_same_counts(write_input, tmp_path):
    expected = score(REFERENCES, HYPOTHESES, {"sil"})
    plain = [
        write_transcripts(tmp_path / name, transcripts)
        for name, transcripts in (("r", REFERENCES), ("h", HYPOTHESES))
    ]
    recognised = format_mlf(HYPOTHESES, "rec").replace("*/", "/data/features/")
    mlfs = [write_input(format_mlf(REFERENCES), "r.mlf"), write_input(recognised, "h.mlf")]
    results_path = write_input(format_results(expected, "r", "h", ["p", "b", "f"]), "results.txt")
    analyses = [analyse(*files, ignore=["sil"], settings=FAST_SETTINGS) for files in (plain, mlfs)]
    for analysis in [*analyses, analyse(results_path, settings=FAST_SETTINGS)]:
        assert analysis.scores["phonemes"].counts == Counts(H=4, S=1, D=1, I=1)
        assert analysis.findings.maps["traditional"].intra == 1


def test_a_hypothesis_without_a_reference_names_both_files(write_input):
    with pytest.raises(InputError, match=r"h\.txt: 'v' has no reference .*r\.txt"):
        analyse(write_input("u a b\n", "r.txt"), write_input("v a b\n", "h.txt"))


def test_an_empty_hypothesis_file_is_rejected(write_input):
    with pytest.raises(InputError, match="holds no hypothesis"):
        analyse(write_input("u a b\n", "r.txt"), write_input("", "h.txt"))


def test_a_large_vocabulary_is_scored_without_findings(write_input):
    words = write_input("".join(f"u{name} word{name} x\n" for name in range(150)), "words.txt")
    analysis = analyse(words, words, settings=FAST_SETTINGS)
    assert (analysis.scores["labels"].correct, analysis.findings) == (100, None)
