import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.corpus.utterance import Corpus
from vsr_htk.lang.language import scan_language
from vsr_htk.lang.lexicon import load_lexicon, split_transcript
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.utils.errors import VsrError


def write_dictionary(directory, text, cmudict=False):
    (directory / "my.dict").write_bytes(text.encode())
    return LexiconSettings(dictionary=directory / "my.dict", cmudict=cmudict)


def scan_text(settings, text, grammar="none"):
    return scan_language(settings, {}, {"u": text}, grammar, None)


def look_up_words(settings, *words, corpus=None):
    lexicon = load_lexicon(settings, (corpus or Corpus()).pronunciations, words)
    return {
        word: [" ".join(phones) for phones in pronunciations]
        for word, pronunciations in lexicon.items()
    }


def test_cmudict_gives_ordered_distinct_pronunciations_without_stress():
    assert look_up_words(LexiconSettings(), "white", "in", "aalborg") == {
        "aalborg": ["ao l b ao r g", "aa l b ao r g"],
        "in": ["ih n"],
        "white": ["w ay t", "hh w ay t"],
    }


def test_accents_apostrophes_and_compounds_fall_back_to_base_words():
    assert look_up_words(LexiconSettings(), "café", "motorists'", "forty-two", "BIN") == {
        "BIN": ["b ih n"],
        "café": ["k ah f ey", "k ae f ey"],
        "forty-two": ["f ao r t iy t uw"],
        "motorists'": look_up_words(LexiconSettings(), "motorists")["motorists"],
    }


def test_precedence_is_user_dictionary_then_corpus_then_cmudict(tmp_path):
    corpus = Corpus(pronunciations={"a": (("ey",),), "z": (("z", "eh", "d"),)})
    settings = write_dictionary(tmp_path, "z z iy\nzorp z ao r p\n", cmudict=True)
    assert look_up_words(settings, "a", "z", "b-zorp", corpus=corpus) == {
        "a": ["ey"],
        "b-zorp": ["b iy z ao r p"],
        "z": ["z iy"],
    }


@pytest.mark.parametrize(
    "text",
    [
        ";;; notes, more\n,COMMA  K AA1 M AH0\n.WHITE  D AA1 T\n'EM  AH0 M\nWHITE  W AY1 T\n"
        "WHITE(1)  HH W AY1 T\nWHITE(2)  W AY2 T\n;SEMI-COLON  S EH1 M\n",
        "white w ay1 t # usual\n'em ah0 m\nwhite(2) hh w ay1 t\n",
        "SENT-END [] sil\nsilence sil\nwhite [White] 0.8 w ay t sp\nwhite w ay t sil\n"
        "white 0.2 hh w ay t sp\n\\'em ah m sp\n",
        '\ufeffMy words,\r\nWord,Pronunciation\r\n,\r\n"white","W AY T"\r\n'
        "white,hh w ay t\r\n’em,ah m",
        "white;w;ay;t;\nwhite;hh;w;ay;t\n'em;ah;m;;\n",
        "word\tphones\nwhite\tw ay t\nwhite \t hh w ay t\n'em\tah m\n",
        "notes,phonemes,word,by\nusual,w ay t,white,me\n,hh w ay t,white,me\n,ah m,'em,\n",
    ],
    ids=["cmudict-0.7a", "cmudict", "htk", "excel", "phone-a-cell", "tabs", "more-columns"],
)
def test_every_dictionary_format_gives_the_same_lexicon(tmp_path, text):
    assert look_up_words(write_dictionary(tmp_path, text), "white", "'em") == {
        "'em": ["ah m"],
        "white": ["w ay t", "hh w ay t"],
    }


def test_case_sensitive_phone_set_is_preserved(tmp_path):
    assert look_up_words(write_dictionary(tmp_path, "schön S 2: n\nsa s a1\n"), "schön", "sa") == {
        "sa": ["s a1"],
        "schön": ["S 2: n"],
    }


def test_invalid_lines_and_missing_words_are_reported_together(tmp_path):
    texts = dict.fromkeys(("u1", "u2"), "bin zorp")
    settings = write_dictionary(tmp_path, "bin b ih n\nblue\nred,\n")
    language = scan_language(settings, {}, texts, "auto", "( zorp | green )")
    lexicon, skip_reasons, errors = language.lexicon, language.skip_reasons, language.errors
    assert list(lexicon) == ["bin"]
    assert skip_reasons["u2"].startswith("no pronunciation for zorp;")
    assert "line 2: the word blue has no pronunciation" in errors[0]
    assert "line 3: the word red has no pronunciation" in errors[1]
    assert "2 words: green, zorp (in u1 and 1 more)" in errors[2]
    with pytest.raises(VsrError, match="3 errors"):
        load_lexicon(settings, {}, ["zorp"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("new york\tn uw y ao r k", "expected one word"),
        ("white,w ay t,hh w ay t", "several cells"),
        ("white w ay t\a", "control character"),
    ],
)
def test_ambiguous_line_is_rejected(tmp_path, line, cause):
    with pytest.raises(VsrError, match=f"line 1: .*{cause}"):
        look_up_words(write_dictionary(tmp_path, line))


@given(
    st.text("ab1 ,;\t\n\"'[]()\\#.-")
    | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))
)
def test_arbitrary_dictionary_gives_pronunciations_or_errors(tmp_path, text):
    language = scan_text(write_dictionary(tmp_path, text), "a a-b")
    lexicon = language.lexicon
    assert set(language.transcripts["u"]) == lexicon.keys() or language.skip_reasons
    assert all(
        phones and all(phones) for pronunciations in lexicon.values() for phones in pronunciations
    )


@given(st.lists(st.sampled_from(["aa", "b", "ch", "iy"]), min_size=1), st.sampled_from(" \t,;|"))
def test_valid_entry_is_accepted_with_any_separator(tmp_path, phones, separator):
    settings = write_dictionary(tmp_path, f"zorp{separator}{' '.join(phones)}\n")
    assert look_up_words(settings, "zorp") == {"zorp": [" ".join(phones)]}


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("tomu 1 t o m u\nvela 0.5 v e l a", "t o m u"),
        ("tomu 1 t o m u\nvela v e l a", "t o m u"),
        ("tomu\t1\t0.0\t0\t1\tt o m u\nvela\t0.99\t0.1\t1.0\t1.0\tv e l a", "t o m u"),
        ("tomu\t1\t0\t1\t1\t4 o m 1\nvela\t1\t0\t1\t1\tv e l a", "4 o m 1"),
        ("tomu [tomu] 1. t o m u", "t o m u"),
        ("tomu 5E-1 t o m u\ntomu 1e0 t u", "t u|t o m u"),
        ("tomu;0,5;t o m u\nvela;1;v e l a", "t o m u"),
        ("tomu 1 m u\nvela v 1 l a", "1 m u"),
        ("tomu 4 O m u\nvela 0.5 v E l a", "4 O m u"),
        ("tomu 1 4 O m 1\nvela 1 v E l a", "4 O m 1"),
        ("tomu m ao1 er2\nvela m ao3", "m ao1 er2"),
        ("tomu 12 5 7\nvela 3 9", "12 5 7"),
        ("tomu m ao1 m ao2\nvela m ao3 m a4", "m ao1 m ao2"),
    ],
)
def test_probabilities_are_distinguished_from_digit_phones_and_tones(tmp_path, text, phones):
    assert look_up_words(write_dictionary(tmp_path, text), "tomu") == {"tomu": phones.split("|")}


@pytest.mark.parametrize(
    ("headwords", "text", "words"),
    [
        ("Dar dar *ab ab sil 7", "Dar dar, *ab. ab sil 7 DAR sp", "Dar dar *ab ab sil 7 dar"),
        (
            "l' eau qu' ışık FUSS نعم لا",
            "«L’eau» qu'l'eau Işık Fuß نعم،لا",
            "l' eau qu' l' eau ışık FUSS نعم لا",
        ),
        ("altı iki sır sir", "ALTI İki SIR SİR", "altı iki sır sir"),
        ("ALTI Maße Masse", "altı maße MASSE", "ALTI Maße Masse"),
        ("cafe\u0301 你好 再见", "CAFÉ 你好，再见。", "café 你好 再见"),
        ("peut être {lm", "Peut-être {lm,", "peut-être {lm"),
    ],
)
def test_transcripts_take_the_dictionary_spelling(tmp_path, headwords, text, words):
    entries = "".join(f"{word} t a\n" for word in headwords.split())
    language = scan_text(write_dictionary(tmp_path, entries, cmudict=True), text)
    assert language.transcripts["u"] == tuple(words.split())
    assert language.lexicon.keys() == set(words.split())
    assert split_transcript(words, language.lexicon) == tuple(words.split())


def test_english_rules_apply_only_to_english(tmp_path):
    settings = write_dictionary(tmp_path, "eins aɪ n s\n", cmudict=True)
    reason = scan_text(settings, "Eins 7 die").skip_reasons["u"]
    assert reason.startswith("no pronunciation for 7, die;")
    assert "lexicon.language: english" in reason
    english = scan_text(settings.model_copy(update={"language": "english"}), "Eins 7 die")
    assert list(english.lexicon) == ["die", "eins", "seven"]


def test_english_dictionary_keeps_distinct_headwords_apart(tmp_path):
    entries = "Polish P OW1 L IH0 SH\npolish P AA1 L IH0 SH\nA AH0\nA. EY1\nBIN B IH1 N\n"
    language = scan_text(write_dictionary(tmp_path, entries, True), "Polish polish A. Bin 7, a.")
    assert language.transcripts["u"] == ("Polish", "polish", "a.", "bin", "seven", "a")
    assert language.lexicon["Polish"] == (("p", "ow", "l", "ih", "sh"),)


def test_silence_words_and_output_symbols_follow_htk(tmp_path):
    entries = "SILENCE [] sil\n<eps> 1.0 sil\nUM [] ah m\nONE [1] w ah n\n"
    grammar = tmp_path / "task.gram"
    grammar.write_text("( SILENCE ( UM ONE | RED SILENCE ) SILENCE )")
    settings = write_dictionary(tmp_path, entries, cmudict=True)
    language = scan_text(settings, "SILENCE um one <eps> 1", grammar)
    assert language.transcripts["u"] == ("um", "1", "1")
    assert language.unscored_words == {"um"}
    assert language.grammar.words == ("1", "red", "um")
    symbols = [symbol for symbol in language.grammar.text.split() if symbol.isupper()]
    assert symbols == ["SENT-START", "PAUSE", "SENT-END"]
