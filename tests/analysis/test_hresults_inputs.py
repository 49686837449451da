"""HResults' inputs and reports, and files whose labels or ids do not match."""

import random
import subprocess
import unicodedata

import pytest

from vsr_htk.analysis.file_scoring import score_transcriptions
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.analysis.sources import read_source
from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.results import format_results
from vsr_htk.htk.scoring import Counts, score
from vsr_htk.lang.map_files import load_map
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.utils.errors import InputError

REFERENCE_MLF = format_mlf({"u1": ["open", "été"], "u2": ["close"]})
# Printed by HResults 3.4.1 with -p -h. It splits labels into bytes.
NIST_REPORT = b"""\
    | HTK Results Analysis at Fri Jan  8 14:25:31 2027            |
    |           # Snt |  Corr    Sub    Del    Ins    Err  S. Err |
    | Sum/Avg |    1  |  66.67  33.33   0.00   0.00  33.33 100.00 |
------------------------ Confusion Matrix -------------------------
       t   m\x20
       \xca\x20\x20\x20\x20\x20
       \x83\x20\x20\x20\x20\x20
       \xca\x20\x20\x20\x20\x20
       \xb0      Del [ %c / %e]
t\xca\x83\xca   1   0    0
a\xc9\xaa\xcc   0   1    0 [ 0.0/33.3]
   m   0   1    0
Ins    0   0
"""


@pytest.fixture
def write_file(tmp_path):
    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def score_texts(write_file):
    def write_and_score(reference, hypothesis, ignore=()):
        paths = write_file("ref.txt", reference), write_file("hyp.txt", hypothesis)
        return score_transcriptions(*paths, ignore)

    return write_and_score


@pytest.mark.parametrize(
    "entry",
    [
        '"*/u1.rec"\nopen\nété',
        '"/data/u1.rec"\n0 10 open -3.5\n10 20 \\303\\251t\\303\\251 -4',
        '"*/u1.rec"\n0.0 0.5 \'open\'\n0.5 1e+06 "été"\n???',
        '"*/u1.rec"\nopen\nété\n///\nclose',
        '"*/u1.rec"\n0 1 open -1 SENTENCE -2\n1 2 ' + unicodedata.normalize("NFD", "été"),
    ],
)
def test_every_mlf_form_gives_the_same_counts(score_texts, entry):
    scored = score_texts(REFERENCE_MLF, f'#!MLF!#\n{entry}\n.\n"*/u2.rec"\nopen\n.\n')
    assert (scored.score.counts, scored.notes) == (Counts(H=2, S=1), [])


def test_one_pattern_is_the_reference_of_several_hypotheses(score_texts):
    reference = '#!MLF!#\n"*/one.*.lab"\none\n.\n"*/t?o.*.lab"\ntwo\n.\n"*/x*.lab"\nunused\n.\n'
    hypothesis = format_mlf({"one.1": ["one"], "one.2": ["two"], "two.1": ["two"]}, "rec")
    assert score_texts(reference, hypothesis).score.counts == Counts(H=2, S=1)


def test_label_files_are_read_singly_by_directory_and_through_an_mlf(write_file, tmp_path):
    reference = write_file("labels/u1.lab", "0 10 open\n10 20 door\n")
    hypothesis = write_file("out/u1.rec", "0 20 open -3.0\n///\ndoor\n")
    indirect = write_file("ref.mlf", '#!MLF!#\n"*" -> "labels"\n')
    for paths in [
        (reference, hypothesis),
        (reference.parent, hypothesis.parent),
        (indirect, hypothesis.parent),
        (write_file("timed.txt", reference.read_text()), hypothesis),
    ]:
        assert score_transcriptions(*paths).score.counts == Counts(H=1, D=1)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected", "note"),
    [
        ("u p ih n sil", "u B IH N SIL", Counts(H=2, S=1), "letter case, which is ignored"),
        ("u s S n", "u S S n", Counts(H=2, S=1), None),
        ("u open the door", "u Open the door", Counts(H=2, S=1), "only in letter case"),
        ("u p ih n", "u p+ih p-ih+n ih-n", Counts(H=3), "contexts are removed"),
        ("u sil open door", "u sil ow p ah n", Counts(S=2, I=2), "share almost no label"),
        ("u a\nv b", "u a", Counts(H=1, D=1), "1 of 2 references have no hypothesis"),
        ("u on", '#!MLF!#\n"*/u.rec"\naa -1 on\nn -2\n.', Counts(H=1), "second label level"),
    ],
)
def test_mismatched_files_are_scored_with_the_cause(
    score_texts, reference, hypothesis, expected, note
):
    scored = score_texts(reference, hypothesis, ["sil"])
    assert scored.score.counts == expected
    assert [note in text for text in scored.notes] == ([True] if note else [])


def test_unmatched_ids_are_shown_for_both_files(score_texts):
    with pytest.raises(InputError, match=r"0 of its 1 ids.*such as 's1/u'.*have 's2/u'"):
        score_texts("s1/u a", "s2/u a")


def test_class_names_are_merged_by_case_unless_they_are_symbols(write_file):
    path = write_file("map.txt", "Lips: p\nlips: b\nS: S Z\ns: s z\ntS: tS\nts: ts\n")
    assert list(load_map(path).classes) == ["Lips", "S", "s", "tS", "ts"]


def test_nist_style_report_with_non_ascii_labels_is_read(write_file):
    labels = write_file("list", "tʃʰ\naɪ̯\nm\n")
    source = read_source(write_file("results.txt", NIST_REPORT), label_list=labels)
    assert source.totals.counts == source.matrix.counts == Counts(H=2, S=1)
    assert source.matrix.labels == ("tʃʰ", "aɪ̯", "m")


def test_report_without_matrix_gives_its_totals(write_file):
    text = format_results(score({"u": "ab", "v": "a"}, {"u": "ac", "v": "a"}), "r", "h")
    analysis = analyse(write_file("results.txt", text.encode("utf-16")))
    scores = analysis.scores["labels"]
    assert (scores.counts, scores.sentence_accuracy) == (Counts(H=2, S=1), 50)
    assert "with -p" in analysis.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NIST_REPORT.partition(b"-----")[0], "only percentages: run HResults with -p"),
        (NIST_REPORT.replace(b"Ins    0", b"Ins    1"), "does not determine"),
        (b"HTK Results Analysis\n--- Figures of Merit ---", "without -w"),
        (b"HTK Results Analysis\nu.rec: [H=2, D=1, S=1, I=1, N=4]", "ends before"),
    ],
)
def test_report_without_counts_names_the_option_to_use(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_source(write_file("results.txt", content))


def test_closest_map_has_the_smallest_p_value(write_file):
    """Only the clustered map groups these phonemes, and too few confusions make it significant."""
    rng = random.Random(0)
    labels = ["p", "iy", "f", "aa", "t", "uw", "k", "eh"]
    rows = [
        [label, *(30 if a == b else rng.randrange(3 + (a // 2 == b // 2)) for b in range(8))]
        for a, label in enumerate(labels)
    ]
    text = "\n".join(",".join(map(str, row)) for row in [["ref", *labels], *rows])
    findings = analyse(write_file("m.csv", text), settings=AnalysisSettings(100)).findings
    p_values = [each.family_p for each in findings.maps.values() if each.family_p]
    assert findings.verdict.answer == "no"
    assert findings.maps[findings.verdict.map].family_p == min(p_values) < max(p_values)


@pytest.mark.parametrize(
    "options",
    ["", "-p", "-p -h", "-f -t -p", "-k %%_* -f", "-h -f -t -k %%_* -p", "-A -D -V -p -a X -b Y"],
)
def test_inputs_and_reports_match_hresults(htk_bin, write_file, tmp_path, options):
    rng, labels = random.Random(0), ["à", "tʃʰ", "Ins", "S", "s", "'em", "thirteen", "…"]
    reference, hypothesis = (
        format_mlf({f"s{n % 2}_{n}": rng.choices(labels, k=1 + n % 9) for n in range(60)}, suffix)
        for suffix in ("lab", "rec")
    )
    paths = write_file("ref.mlf", reference), write_file("hyp.mlf", hypothesis)
    label_list = write_file("list", "\n".join(labels) + "\n")
    command = [htk_bin / "HResults", *options.split(), "-I", "ref.mlf", "list", "hyp.mlf"]
    report = write_file("results.txt", subprocess.check_output(command, cwd=tmp_path))
    scored, source = score_transcriptions(*paths).score, read_source(report, None, label_list)
    assert source.totals.counts == scored.counts
    assert source.totals.sentence_accuracy == scored.sentence_accuracy
    if "-p" in options:
        assert source.matrix.counts == scored.counts and set(source.matrix.labels) == set(labels)
    if options.startswith("-k"):
        assert sum(each.counts.H for each in source.speaker_totals.values()) == scored.counts.H
