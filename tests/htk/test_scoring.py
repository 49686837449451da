import random
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.results import check_results, format_results, parse_results
from vsr_htk.htk.scoring import Counts, Score, align_labels, score
from vsr_htk.utils.errors import InputError, VsrError

label_sequences = st.lists(st.sampled_from("abc"), max_size=10)

# Printed by HResults 3.4.1 for REFERENCES and HYPOTHESES, with `-p -e ??? sil`.
HRESULTS_REPORT = "\n".join(
    [
        "====================== HTK Results Analysis =======================",
        "  Date: Mon Jan  4 21:30:44 2027",
        "  Ref : ref.mlf",
        "  Rec : hyp.mlf",
        "------------------------ Overall Results --------------------------",
        "SENT: %Correct=25.00 [H=1, S=3, N=4]",
        "WORD: %Corr=50.00, Acc=25.00 [H=4, D=2, S=2, I=2, N=8]",
        "------------------------ Confusion Matrix -------------------------",
        "       a   c   e   f   l ",
        "       a   c   e   f   o ",
        "                       n ",
        "                       g ",
        "                       l  Del [ %c / %e]",
        "  aa   2   0   0   0   0    0",
        "  bb   0   0   0   0   1    2 [ 0.0/12.5]",
        "  cc   0   1   0   0   0    0",
        "long   0   0   0   1   0    0 [ 0.0/12.5]",
        "long   0   0   0   0   1    0",
        "Ins    1   0   1   0   0",
        "===================================================================\n",
    ]
)
LABELS = ["zz", "aa", "bb", "cc", "dd", "ee", "ff", "sil", "longlabel1", "longlabel2"]
REFERENCES = {
    "a": ["sil", "aa", "bb", "longlabel1", "sil"],
    "b": ["aa", "cc", "longlabel2"],
    "d": ["bb", "bb"],
    "e": ["sil"],
}
HYPOTHESES = {
    "a": ["aa", "ee", "longlabel2", "ff"],
    "b": ["aa", "cc", "longlabel2"],
    "d": ["sil"],
    "e": ["aa"],
}


@pytest.fixture
def hresults(htk_bin, tmp_path):
    def run_hresults(references, hypotheses, labels, *options):
        (tmp_path / "ref.mlf").write_text(format_mlf(references))
        (tmp_path / "hyp.mlf").write_text(format_mlf(hypotheses, "rec"))
        (tmp_path / "list").write_text("\n".join(labels) + "\n")
        command = [htk_bin / "HResults", *options, "-I", "ref.mlf", "list", "hyp.mlf"]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    return run_hresults


def generate_transcripts(seed, labels, count, max_length):
    rng = random.Random(seed)
    return [
        {f"u{n}": rng.choices(labels, k=rng.randint(1, max_length)) for n in range(count)}
        for _ in range(2)
    ]


def remove_date(text):
    return re.sub("Date: .*", "", text)


def build_score(pairs):
    return Score({"u": [pair for pair, count in pairs.items() for _ in range(count)]})


def compute_min_cost(reference, hypothesis):
    costs = [7 * n for n in range(len(hypothesis) + 1)]
    for reference_label in reference:
        row = [costs[0] + 7]
        for n, hypothesis_label in enumerate(hypothesis):
            row.append(
                min(
                    costs[n] + 10 * (reference_label != hypothesis_label),
                    costs[n + 1] + 7,
                    row[n] + 7,
                )
            )
        costs = row
    return costs[-1]


@given(st.lists(st.tuples(label_sequences, label_sequences), max_size=5))
def test_alignment_preserves_sequences_and_has_minimum_cost(transcript_pairs):
    result = score(
        *({str(n): pair[side] for n, pair in enumerate(transcript_pairs)} for side in (0, 1))
    )
    for (reference, hypothesis), pairs in zip(
        transcript_pairs, result.alignments.values(), strict=True
    ):
        assert [a for a, _ in pairs if a] == reference
        assert [b for _, b in pairs if b] == hypothesis
        counts = Score({"u": pairs}).counts
        assert compute_min_cost(reference, hypothesis) == 10 * counts.S + 7 * (counts.D + counts.I)


def test_traceback_ties_prefer_substitution_then_deletion():
    assert align_labels("ab", "c") == [("a", None), ("b", "c")]
    assert align_labels("ab", "ba") == [(None, "b"), ("a", "a"), ("b", None)]


def test_missing_hypothesis_counts_as_deletions():
    assert score({"u": "ab", "v": "ab"}, {"u": "ab"}).counts == Counts(H=2, D=2)


def test_hypothesis_without_reference_is_rejected():
    with pytest.raises(VsrError, match="'v' has no reference"):
        score({"u": "a"}, {"v": "a"})


def test_accuracy_of_empty_input_is_none():
    assert score({}, {}).counts.to_dict()["accuracy"] is None


def test_utterance_exceeding_cell_limit_is_rejected():
    with pytest.raises(VsrError, match="too long to align"):
        align_labels("a" * 40_000, "b" * 40_000)


@pytest.mark.parametrize(("count", "max_length"), [(1500, 12), (4, 1500)])
def test_alignments_match_hresults(hresults, count, max_length):
    references, hypotheses = generate_transcripts(1, "abc", count, max_length)
    builtin_score = score(references, hypotheses)
    check_results(
        parse_results(hresults(references, hypotheses, "abc", "-p")), builtin_score, "abc"
    )
    if max_length < 100:
        listing = hresults(references, hypotheses, "abc", "-t")
        htk_alignments = re.findall(r"transcription: (\w+).lab.*\n LAB: (.*)\n REC: (.*)", listing)
        assert len(htk_alignments) > 1400
        for name, reference_line, hypothesis_line in htk_alignments:
            padded_pairs = [(a or " ", b or " ") for a, b in builtin_score.alignments[name]]
            assert padded_pairs == list(zip(reference_line[::2], hypothesis_line[::2], strict=True))


@pytest.mark.parametrize(("seed", "count"), [(n, 3**n) for n in range(9)])
def test_format_results_matches_hresults(hresults, seed, count):
    labels = ["sil", "a", "bb", "ccc", "seven", "elevenish"][: 3 + seed % 4]
    references, hypotheses = generate_transcripts(seed, labels, count, 20)
    builtin_score = score(references, hypotheses, ignore={"sil"})
    htk_report = hresults(references, hypotheses, labels, "-p", "-e", "???", "sil")
    assert remove_date(format_results(builtin_score, "ref.mlf", "hyp.mlf", labels)) == remove_date(
        htk_report
    )
    assert parse_results(htk_report).confusions(labels) == builtin_score.confusions


def test_check_results_detects_empty_hypothesis_omitted_by_hresults(hresults):
    references, hypotheses = {"u": "ab", "v": "ab"}, {"u": "ab", "v": ""}
    results = parse_results(hresults(references, hypotheses, "ab"))
    assert results.counts == Counts(H=2)
    with pytest.raises(InputError, match="in 1 utterances"):
        check_results(results, score(references, hypotheses))


@pytest.mark.parametrize(("utterance_count", "recoverable"), [(400, True), (700, False)])
def test_overflowed_16_bit_counts_are_recovered_or_rejected(hresults, utterance_count, recoverable):
    transcripts = {f"u{n}": "a" * 100 + "b" for n in range(utterance_count)}
    results = parse_results(hresults(transcripts, transcripts, "ab", "-p"))
    check_results(results, score(transcripts, transcripts), "ab")
    if recoverable:
        assert results.confusions()["a", "a"] == 40_000
    else:
        with pytest.raises(InputError, match="wrap at 65536"):
            results.confusions()


def test_format_results_matches_stored_hresults_report():
    builtin_score = score(REFERENCES, HYPOTHESES, ignore={"sil"})
    assert remove_date(format_results(builtin_score, "ref.mlf", "hyp.mlf", LABELS)) == remove_date(
        HRESULTS_REPORT
    )
    check_results(parse_results(HRESULTS_REPORT), builtin_score, LABELS)


def test_check_results_detects_matrix_mismatch():
    altered_results = parse_results(HRESULTS_REPORT.replace("Ins    1   0   1", "Ins    2   0   0"))
    with pytest.raises(InputError, match="matrix differs"):
        check_results(altered_results, score(REFERENCES, HYPOTHESES, ignore={"sil"}), LABELS)


def test_truncated_labels_are_restored_or_rejected():
    builtin_score = build_score({("seventeen", "seventeen"): 2, ("seventy", "seventeen"): 1})
    text = format_results(builtin_score, "r", "h", ["seventeen", "seventy"])
    with pytest.raises(InputError, match="are ambiguous"):
        parse_results(text).confusions()
    builtin_score = build_score(
        {("seven", "seven"): 2, ("seven", "thirteen"): 1, ("thirteen", None): 1}
    )
    results = parse_results(format_results(builtin_score, "r", "h", ["seven", "thirteen"]))
    assert results.confusions()["seven", "thirt"] == 1
    assert results.confusions(["seven", "thirteen"]) == builtin_score.confusions


@given(st.lists(st.sampled_from([0, 7, 42, 100, 999, 1000, 4321, 9999]), min_size=15, max_size=15))
def test_unseparated_counts_round_trip(cells):
    pairs = [(a, b) for a in [*"abc", None] for b in [*"abc", None]]
    builtin_score = build_score(dict(zip(pairs, cells, strict=False)))
    text = format_results(builtin_score, "r", "h", "abc")
    trimmed = "\r\n".join(line.rstrip() for line in text.splitlines())
    assert parse_results(trimmed).confusions() == builtin_score.confusions


def test_five_digit_counts_are_disambiguated_by_summary():
    builtin_score = build_score({("a", "a"): 12345, ("a", "b"): 6789, ("b", "b"): 5})
    assert (
        parse_results(format_results(builtin_score, "r", "h", "ab")).confusions()
        == builtin_score.confusions
    )


@given(
    st.integers(0, len(HRESULTS_REPORT)),
    st.integers(0, 40),
    st.text("0123456789 -[\nIns", max_size=9),
)
def test_corrupt_report_is_parsed_or_rejected(start, length, replacement):
    text = HRESULTS_REPORT.replace("long   0   0   0   1", "  ff   0   1   0   0")
    assert Counts.from_confusions(parse_results(text).confusions()) == Counts(H=4, S=2, D=2, I=2)
    try:
        results = parse_results(text[:start] + replacement + text[start + length :])
        assert Counts.from_confusions(results.confusions()) == results.counts
    except InputError as error:
        assert "HResults output" in str(error)
