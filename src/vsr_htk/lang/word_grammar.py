"""The word grammar of an experiment, and the conversion of one in HParse notation."""

from pathlib import Path
from typing import Literal, NamedTuple

from vsr_htk.htk.network import Arc, Network
from vsr_htk.htk.network_grammar import Grammar
from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.networks import list_vocabulary
from vsr_htk.lang.silence import PAUSE, SENTENCE_END, SENTENCE_START, SIL
from vsr_htk.lang.vocabulary import Vocabulary

# The lower-case names of sentence boundaries in grammars and models that were written for HTK.
_BOUNDARY_ALIASES = {
    **dict.fromkeys(["sent-start", "!sent_start", "!enter", "<s>"], SENTENCE_START),
    **dict.fromkeys(["sent-end", "!sent_end", "!exit", "</s>"], SENTENCE_END),
}


class ModelSource(NamedTuple):
    """The file that a word network was built from."""

    path: Path
    format: Literal["arpa", "slf", "text"]
    order: int | None = None
    missing_words: tuple[str, ...] = ()
    """The words that were removed because they have no pronunciation."""
    unmodelled_words: tuple[str, ...] = ()
    """Those that were removed because they need a phone that no transcript has."""
    corpus_sentences: tuple[tuple[str, ...], ...] = ()
    """The sentences of a text that are also transcripts of the corpus."""


class WordGrammar(NamedTuple):
    """Either an HParse grammar or, if it has a `source`, a network. It can be hashed as JSON."""

    text: str
    """The HParse input, with sentence boundaries and with HTK symbols for the words."""
    words: tuple[str, ...]
    readable_text: str
    """The same grammar with the words spelled as in transcripts."""
    source: ModelSource | None = None
    nodes: tuple[str | None, ...] = ()
    arcs: tuple[Arc, ...] = ()

    @classmethod
    def from_network(cls, network: Network, source: ModelSource) -> WordGrammar:
        return cls("", list_vocabulary(network), "", source, network.words, tuple(network.arcs))

    @property
    def network(self) -> Network:
        return Network(self.nodes, self.arcs)


def find_boundary(token: str) -> str | None:
    """Return `SENTENCE_START` or `SENTENCE_END` if `token` is a conventional name of one."""
    return _BOUNDARY_ALIASES.get(token.lower())


def convert_grammar(grammar: Grammar, vocabulary: Vocabulary) -> WordGrammar:
    words = {
        token: word
        for token in grammar.words
        if not find_boundary(token) and (word := vocabulary.convert_word(token))
    }
    symbols = {
        token: make_symbol(words[token]) if token in words else find_boundary(token) or PAUSE
        for token in grammar.words
    }
    *rules, sentence = grammar.format(symbols.__getitem__).splitlines()
    terms = sentence.split()
    if len(grammar.root.alternatives) == 1 and len(terms) > 4:
        # A silence word at either end is the sentence boundary, and not a second silence.
        for index, boundary in ((1, SENTENCE_START), (-2, SENTENCE_END)):
            if terms[index] == PAUSE and boundary not in symbols.values():
                terms[index] = boundary
    start, end = (
        "" if boundary in (*symbols.values(), *terms) else boundary
        for boundary in (SENTENCE_START, SENTENCE_END)
    )
    return WordGrammar(
        "\n".join([*rules, f"( {start} {' '.join(terms)} {end} )", ""]),
        tuple(sorted(set(words.values()))),
        grammar.format(lambda token: words.get(token, SIL)),
    )
