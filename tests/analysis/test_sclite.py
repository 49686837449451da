"""sclite's inputs and reports. The differential tests run the real program, if it is installed."""

import random
import re
import shutil
import subprocess

import pytest

from vsr_htk.analysis.file_scoring import score_transcriptions
from vsr_htk.analysis.sources import read_source
from vsr_htk.htk.scoring import Counts
from vsr_htk.utils.errors import InputError

WORDS = ["open", "Close", "close", "the", "door", "été", "it's", "a:b", "x,y"]
# Printed by sclite 2.10.
PRALIGN = """\
\t\tDUMP OF SYSTEM ALIGNMENT STRUCTURE
System name:   hyp.trn
Speaker sentences   0:  anna   #utts: 2
id: (anna-01)
Scores: (#C #S #D #I) 2 1 1 1
REF:  open THE DOOR   now ****** 
HYP:  open *** DRAWER now PLEASE 
Eval:      D   S          I      

id: (anna-02)
Scores: (#C #S #D #I) 2 1 0 0
REF:  éTé * x 
HYP:  ÉTÉ * x 
Eval: S         
"""  # noqa: W291
SGML = """\
<SYSTEM title="hyp.trn" ref_fname="ref.trn" hyp_fname="hyp.trn" format="2.4">
<SPEAKER id="anna">
<PATH id="(anna-01)" word_cnt="5" sequence="0">
C,"open","open":D,"the",:S,"door","drawer":C,"now","now":I,,"please"
</PATH>
<PATH id="(anna-02)" word_cnt="3" sequence="1">
S,"été","ÉtÉ":C,"*","*":C,"x","x"
</PATH>
</SPEAKER>
</SYSTEM>
"""


@pytest.fixture
def score_texts(tmp_path):
    def write_and_score(reference, hypothesis, names=("ref.trn", "hyp.trn")):
        for name, text in zip(names, (reference, hypothesis), strict=True):
            (tmp_path / name).write_text(text, encoding="utf-8")
        return score_transcriptions(*(tmp_path / name for name in names))

    return write_and_score


@pytest.fixture
def read_report(tmp_path):
    def write_and_read(text):
        (tmp_path / "report.txt").write_text(text, encoding="utf-8")
        return read_source(tmp_path / "report.txt")

    return write_and_read


@pytest.fixture
def sclite(tmp_path):
    if not (shutil.which("sclite") or shutil.which("sctk")):
        pytest.skip("needs sclite")

    def run_sclite(*options, formats=("trn", "trn")):
        command = ["sclite"] if shutil.which("sclite") else ["sctk", "sclite"]
        command += ["-r", f"ref.{formats[0]}", formats[0], "-h", f"hyp.{formats[1]}", formats[1]]
        command += ["-i", "spu_id"] if formats[0] == "trn" else []
        return subprocess.check_output([*command, *options, "stdout"], cwd=tmp_path, text=True)

    return run_sclite


def draw_trn(seed, utterance_count, max_length, words=WORDS):
    rng = random.Random(seed)
    return "".join(
        f"{' '.join(rng.choices(words, k=rng.randint(0, max_length)))} (s{n % 2}-{n})\n"
        for n in range(utterance_count)
    )


def get_counts(source):
    return source.totals.counts if source.totals else source.utterances[source.unit].counts


def parse_total_counts(report):
    return Counts(*map(int, re.search(r"Sum *\|.*?\|(.*?)\|", report)[1].split()[:4]))


@pytest.mark.parametrize("names", [("ref.trn", "hyp.trn"), ("ref.txt", "hyp.txt")])
def test_trn_is_read_with_comments_scores_and_any_case(score_texts, names):
    scored = score_texts(
        ";; comment\nopen the door (anna-01)\nclose that gate (anna-02)\n",
        "OPEN the drawer (ANNA-01 -771)\nclose that gate (anna-02 -52)\n",
        names,
    )
    assert scored.score.counts == Counts(H=5, S=1)
    assert set(scored.speakers.values()) == {"anna"}


def test_trn_is_aligned_with_the_costs_of_sclite(score_texts):
    assert score_texts("a b c (u)", "c x y (u)").score.counts == Counts(S=3)
    plain = score_texts("u a b c", "u c x y", ("ref.txt", "hyp.txt"))
    assert plain.score.counts == Counts(H=1, D=2, I=2)


def test_best_alternative_is_scored(score_texts):
    reference = "".join(f"shut {{ the gate / that / @ }} now (s-{n})\n" for n in range(2))
    scored = score_texts(reference, "shut the gate now (s-0)\nshut now (s-1)\n")
    assert scored.score.counts == Counts(H=6)


def test_x_sampa_keeps_its_case_and_vowels(score_texts):
    scored = score_texts("s S { @ n (u)\n", "s s { @ n (u)\n")
    assert scored.score.counts == Counts(H=4, S=1)
    assert "sclite -s" in scored.notes[0]


def test_ctm_words_are_assigned_to_stm_segments(score_texts):
    reference = (
        "f A anna 1.0 3.0 <O,M> open the door\nf A tom 4.0 6.0 close that gate\n"
        "f A tom 6.0 7.0 IGNORE_TIME_SEGMENT_IN_SCORING\nf A anna 8.0 9.0 yes\n"
    )
    words = {1.1: "open", 3.2: "close", 4.2: "that", 6.2: "cough", 8.2: "yes", 11.0: "late"}
    hypothesis = "".join(f"f A {start} 0.2 {word} 0.9\n" for start, word in words.items())
    scored = score_texts(reference, hypothesis, ("ref.stm", "hyp.ctm"))
    assert scored.score.counts == Counts(H=4, D=3, I=1)
    with pytest.raises(InputError, match=r"'g a' are not in .*ref\.stm, which has 'f a'"):
        score_texts(reference, hypothesis.replace("f A", "g A"), ("ref.stm", "hyp.ctm"))


def test_trn_line_without_id_is_named(score_texts):
    with pytest.raises(InputError, match=r"ref\.txt, line 2: expected `word word \.\.\. \(id\)`"):
        score_texts("a (u)\nb\nc (v)\n", "a (u)\n", ("ref.txt", "hyp.txt"))


def test_pralign_and_sgml_give_the_same_alignments(read_report):
    first, second = (read_report(text).utterances["labels"] for text in (PRALIGN, SGML))
    assert first.alignments == second.alignments
    assert first.counts == Counts(H=4, S=2, D=1, I=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SYSTEM SUMMARY\n| Sum/Avg| 900 5000 | 56.3 18.8 25.0 6.3 50.0 100.0 |", "sclite -o sgml"),
        (PRALIGN.partition("id: (anna-02)")[0], "1 of its 2 alignments"),
        (SGML.replace("</SYSTEM>", ""), "is truncated"),
        (SGML + SGML.replace("hyp.trn", "other.trn"), "several systems"),
    ],
)
def test_incomplete_report_is_rejected(read_report, text, message):
    with pytest.raises(InputError, match=message):
        read_report(text)


def test_alignments_match_sclite(sclite, score_texts, read_report):
    scored = score_texts(draw_trn(0, 600, 14), draw_trn(1, 600, 14)).score
    assert read_report(sclite("-o", "sgml")).utterances["labels"].alignments == scored.alignments


@pytest.mark.parametrize("options", [(), ("-s",), ("-D", "-F"), ("-e", "utf-8"), ("-l", "60")])
def test_every_report_gives_the_counts_of_sclite(sclite, score_texts, read_report, options):
    words = [*WORDS, "(uh)", "doo-", "ÉTÉ"]
    score_texts(draw_trn(2, 30, 30, words), draw_trn(3, 30, 30, words))
    expected = parse_total_counts(sclite(*options, "-o", "rsum"))
    for report in ("sgml", "pralign", "prf", "rsum", "dtl", "sum", "all"):
        assert get_counts(read_report(sclite(*options, "-o", report))) == expected, report


def test_stm_and_ctm_match_sclite(sclite, score_texts):
    rng = random.Random(0)
    reference = "".join(
        f"f{file} 1 s{n % 3} {2.1 * n:.2f} {2.1 * n + 1.7:.2f} "
        f"{' '.join(rng.choices(WORDS, k=4))}\n"
        for file in range(3)
        for n in range(40)
    )
    hypothesis = "".join(
        f"f{file} 1 {n / 10:.2f} 0.20 {rng.choice(WORDS)}\n"
        for file in range(3)
        for n in sorted(rng.sample(range(0, 860), 200))
    )
    scored = score_texts(reference, hypothesis, ("ref.stm", "hyp.ctm"))
    assert scored.score.counts == parse_total_counts(sclite("-o", "rsum", formats=("stm", "ctm")))
