import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.lang.text import normalise_text, normalise_word
from vsr_htk.lang.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Bin BLUE at F, now!", "bin blue at f now"),
        ("Don’t ask “why”…not", "don't ask why not"),
        ("He said 'don't go' twice", "he said don't go twice"),
        ("The motorists' cars", "the motorists' cars"),
        ("caught red-handed -- again—twice - so", "caught red-handed again twice so"),
        ("yes,no;maybe", "yes no maybe"),
        ("0 7 13 40 42.", "zero seven thirteen forty forty-two"),
        ("1984 007 1,000 3.5 2nd", "1984 007 1,000 3.5 2nd"),
        ("$5 50% R&B [noise]", "$5 50% r&b [noise]"),
        ("Cafe\u0301\u00a0CAFÉ", "café café"),
        ("sil bin sp blue SIL", "bin blue"),
        (" ... ?! ' ", ""),
    ],
)
def test_normalise_text_gives_dictionary_words(text, words):
    assert normalise_text(text) == tuple(words.split())
    assert Vocabulary({}, is_english=True).split_text(text) == tuple(words.split())


@given(st.text())
def test_normalisation_is_idempotent_and_removes_whitespace(text):
    words = normalise_text(f"bin {text}")
    assert words[0] == "bin"
    for word in words:
        assert word.split() == [word]
        assert normalise_word(word) == word
