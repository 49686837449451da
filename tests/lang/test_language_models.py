import gzip
import math
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.lang.arpa import parse_arpa
from vsr_htk.lang.bigram import BackoffBigram
from vsr_htk.lang.coverage import measure_coverage
from vsr_htk.lang.language import scan_language
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.utils.errors import InputError

ARPA = """A comment.

\\data\\
ngram 1=6
ngram 2=3

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-2\t<unk>
-0.5\tRED\t-0.25
-0.75\tBLUE
-3\tZORP\t-0.5

\\2-grams:
-0.125\t<s> RED
-0.25\tRED BLUE
-1\tZORP RED

\\end\\
"""
SENTENCES = st.lists(
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=5), min_size=1, max_size=6
)


def scan_model(directory, content, text="red blue green"):
    (directory / "my.dict").write_text("red r eh d\nblue b l uw\ngreen g r iy n\nPAUSED [] sil\n")
    (directory / "lm").write_bytes(content.encode() if isinstance(content, str) else content)
    settings = LexiconSettings(dictionary=directory / "my.dict", cmudict=False)
    return scan_language(settings, {}, {"test": text}, directory / "lm", None)


@pytest.mark.parametrize(
    "content",
    [
        ARPA,
        ARPA.replace("\t", " ").replace("\n", "\r\n").encode("utf-16"),
        ARPA.replace("<s>", "!ENTER").replace("</s>", "!EXIT").replace("\n", "\r"),
        gzip.compress(
            ARPA.replace("2=3", "2=3\nngram 3=1")
            .replace("\\end", "\\3-grams:\n-1 a b c\n\\end")
            .encode()
        ),
    ],
    ids=["srilm", "utf-16", "htk", "gzipped-trigram"],
)
def test_arpa_model_gives_its_perplexity_without_words_of_the_transcripts(tmp_path, content):
    grammar = scan_model(tmp_path, content).grammar
    assert grammar.words == ("blue", "red")
    assert grammar.source.missing_words == ("<unk>", "zorp")
    bigram = BackoffBigram.from_network(grammar.network)
    coverage = measure_coverage([["red", "blue"], ["blue", "green", "red"]], grammar.words, bigram)
    log10_sum = (0.125 + 0.25 + 1) + (0.5 + 0.75) + 0.5 + (0.25 + 1)
    assert coverage == (5, 1, 20, pytest.approx(10 ** (log10_sum / 6)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ARPA[: ARPA.index("-1\tZORP")], "has 2 2-grams, but its header says 3"),
        (ARPA.replace("-0.75", "0.75"), "line 12: expected a log10 probability"),
        (ARPA.replace("-0.75", "nan"), "line 12: expected a log10 probability"),
        (ARPA.replace("RED BLUE", "RED PINK"), "'PINK' in a 2-gram but not in a 1-gram"),
        (ARPA.replace("2=3", "2=90000000"), "over the limit of 5,000,000"),
        (gzip.compress(ARPA.encode())[:-20], "cannot be read"),
        (
            "zorp zap\n",
            "no sentence whose words all have a pronunciation in the corpus's phones: zap, zorp",
        ),
        ("$colour = red | blue\n( $colour )", "used before it is defined"),
        ("red | blue\n", "expected a definition"),
        ("", "expected a definition"),
    ],
    ids=range(10),
)
def test_invalid_model_is_rejected_with_its_cause(tmp_path, content, cause):
    (error,) = scan_model(tmp_path, content).errors
    assert error.startswith(str(tmp_path / "lm"))
    assert cause in error


def test_language_model_adds_no_phone_to_the_lexicon(tmp_path):
    language = scan_model(tmp_path, ARPA, text="red green")
    assert (list(language.lexicon), language.grammar.words) == (["green", "red"], ("red",))
    assert language.grammar.source.unmodelled_words == ("blue",)


def test_text_is_normalised_like_transcripts(tmp_path):
    grammar = scan_model(tmp_path, "(Red) blue, zorp.\n\n<s> BLUE red </s>\n").grammar
    assert (grammar.source.format, grammar.words) == ("text", ("blue", "red"))
    assert BackoffBigram.from_network(grammar.network).bigrams.keys() == {
        ("SENT-START", "red"),
        ("SENT-START", "blue"),
        ("red", "blue"),
        ("blue", "red"),
        ("red", "SENT-END"),
    }


def test_slf_network_loses_dead_paths_and_gains_missing_boundaries(tmp_path):
    nodes = "".join(f"I={i} W={w}\n" for i, w in enumerate(["PAUSED", "BLUE", "ZORP", "RED"]))
    arcs = "J=0 S=0 E=1\nJ=1 S=1 E=2\nJ=2 S=2 E=3\nJ=3 S=0 E=3 l=-2\n"
    grammar = scan_model(tmp_path, gzip.compress(f"N=4 L=4\n{nodes}{arcs}".encode())).grammar
    assert grammar.nodes == ("PAUSE", "red", "SENT-END")
    assert grammar.arcs == ((0, 1, -2), (1, 2, 0))
    assert BackoffBigram.from_network(grammar.network) is None


@given(SENTENCES)
def test_merging_words_keeps_each_distribution_normalised(sentences):
    bigram = BackoffBigram.estimate(sentences)
    merged = bigram.rename_words({word: word.replace("b", "a") for word in bigram.unigrams})
    for model in (bigram, merged, BackoffBigram.from_network(merged.build_network())):
        for history in model.unigrams:
            total = sum(math.exp(model.get_log_probability(history, w)) for w in model.unigrams)
            assert total == pytest.approx(1)


@given(st.integers(0, len(ARPA)), st.text("-1e \t\n\\x", max_size=4))
def test_damaged_arpa_gives_a_model_or_an_input_error(tmp_path, index, insertion):
    try:
        bigram, _ = parse_arpa(ARPA[:index] + insertion + ARPA[index + 1 :], tmp_path)
    except InputError:
        return
    assert all(-230 < score <= 0.01 for score in bigram.unigrams.values())


def test_network_has_the_probabilities_of_hbuild(tmp_path, htk_bin):
    expected = BackoffBigram.from_network(scan_model(tmp_path, ARPA).grammar.network)
    (tmp_path / "words").write_text("<s>\n</s>\n<unk>\nRED\nBLUE\nZORP\n")
    command = [Path(htk_bin, "HBuild"), "-n", "lm", "-s", "<s>", "</s>", "words", "network"]
    subprocess.run(command, cwd=tmp_path, check=True)
    grammar = scan_model(tmp_path, (tmp_path / "network").read_text()).grammar
    actual = BackoffBigram.from_network(grammar.network)
    assert grammar.source.format == "slf"
    # HBuild writes two decimal places.
    assert actual.unigrams == pytest.approx(expected.unigrams, abs=0.006)
    assert actual.bigrams == pytest.approx(expected.bigrams, abs=0.006)
    assert actual.backoff_weights == pytest.approx(expected.backoff_weights, abs=0.006)
