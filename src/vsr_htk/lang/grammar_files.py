"""Read the file of `decode.words.grammar`: an HParse grammar, ARPA model, SLF network or text."""

import gzip
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from vsr_htk.htk.network import Network, parse_network
from vsr_htk.htk.network_grammar import read_grammar
from vsr_htk.lang.arpa import ARPA_HEADER, MAX_BIGRAM_COUNT, parse_arpa, parse_arpa_counts
from vsr_htk.lang.bigram import MIN_LOG_PROBABILITY, BackoffBigram
from vsr_htk.lang.networks import add_sentence_boundaries, list_vocabulary
from vsr_htk.lang.silence import PAUSE, SENTENCE_END, SENTENCE_START
from vsr_htk.lang.vocabulary import Vocabulary
from vsr_htk.lang.word_grammar import ModelSource, WordGrammar, convert_grammar, find_boundary
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import decode_text

MAX_BYTES = 300_000_000
"""The limit after decompression, not counting an ARPA model's orders above 2."""

_UNKNOWN_WORD = "<unk>"
_UNKNOWN_WORD_ALIASES = {"<unk>", "!!unk", "[unk]"}
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK_BYTES = 1 << 20
_TRIGRAM_HEADING = re.compile(rb"^[ \t]*\\3-grams:", re.MULTILINE)
_SLF_SIZE = re.compile(r"^(?=.*\b(N|NODES)=\d)(?=.*\b(L|LINKS)=\d)|^VERSION=\d", re.MULTILINE)
_NGRAM_HEADING = re.compile(r"^[ \t]*\\\d-grams:", re.MULTILINE)
_HPARSE_SYNTAX = re.compile(r"\A(/\*|\$[^\s\d])|\$\w+\s*=|\|")


def read_word_grammar(
    path: Path, vocabulary: Vocabulary, transcripts: Iterable[tuple[str, ...]] = ()
) -> WordGrammar:
    """Read `path`, whose content decides its format, with the words as `vocabulary` spells them.

    `transcripts` are only compared with the sentences of a text, for the run's notes.
    """
    text = _read_model_text(path)
    opening = text[:_BLOCK_BYTES]
    if ARPA_HEADER.search(opening) or _NGRAM_HEADING.search(opening):
        bigram, order = parse_arpa(text, path)
        network = _convert_bigram(bigram, vocabulary).build_network()
        return WordGrammar.from_network(network, ModelSource(path, "arpa", order))
    if _SLF_SIZE.search(opening):
        network = _convert_network(parse_network(text, path), vocabulary)
        return WordGrammar.from_network(network, ModelSource(path, "slf"))
    if _is_hparse_notation(text.strip()):
        return convert_grammar(read_grammar(path), vocabulary)
    sentences = [words for line in text.split("\n") if (words := _split_sentence(line, vocabulary))]
    if not sentences:
        raise InputError(path, "contains no words")
    bigram = BackoffBigram.estimate(sentences)
    if len(bigram.bigrams) > MAX_BIGRAM_COUNT:
        raise InputError(path, f"has more than the limit of {MAX_BIGRAM_COUNT:,} distinct bigrams")
    corpus_sentences = tuple(sorted(set(transcripts).intersection(sentences)))
    source = ModelSource(path, "text", 2, corpus_sentences=corpus_sentences)
    return WordGrammar.from_network(bigram.build_network(), source)


def _read_model_text(path: Path) -> str:
    """Read a plain or gzipped file, stopping at an ARPA model's trigrams."""
    content = bytearray()
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            while block := stream.read(_BLOCK_BYTES):
                if not content and b"\\1-grams:" in block:  # Check the limits before reading on.
                    parse_arpa_counts(decode_text(block.partition(b"\\1-grams:")[0], path), path)
                content += block
                if match := _TRIGRAM_HEADING.search(
                    content, max(len(content) - len(block) - 20, 0)
                ):
                    del content[match.end() :]
                    break
                if len(content) > MAX_BYTES:
                    raise InputError(path, f"is larger than the limit of {MAX_BYTES:,} bytes")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            path, f"cannot be read ({getattr(error, 'strerror', None) or error})"
        ) from error
    return decode_text(bytes(content), path)


def _is_hparse_notation(text: str) -> bool:
    """Include invalid grammars, so that they get a syntax error and are not read as text."""
    if text.startswith("("):
        return text.endswith(")") or "|" in text or text.count("(") > text.count(")")
    return not text or bool(_HPARSE_SYNTAX.search(text[:300]))


def _split_sentence(line: str, vocabulary: Vocabulary) -> tuple[str, ...]:
    tokens = (token for token in line.split() if not find_boundary(token))
    return vocabulary.split_text(" ".join(tokens))


def _convert_token(token: str, vocabulary: Vocabulary) -> str:
    if token.lower() in _UNKNOWN_WORD_ALIASES:
        token = _UNKNOWN_WORD
    return find_boundary(token) or vocabulary.convert_word(token)


def _convert_bigram(bigram: BackoffBigram, vocabulary: Vocabulary) -> BackoffBigram:
    """Remove silence and punctuation tokens. Without `</s>`, a sentence may end at no cost."""
    names = {token: _convert_token(token, vocabulary) for token in bigram.unigrams}
    renamed = bigram.rename_words({token: name for token, name in names.items() if name})
    unigrams = {SENTENCE_START: MIN_LOG_PROBABILITY, SENTENCE_END: 0.0, **renamed.unigrams}
    return BackoffBigram(unigrams, renamed.backoff_weights, renamed.bigrams)


def _convert_network(network: Network, vocabulary: Vocabulary) -> Network:
    names = {t: _convert_token(t, vocabulary) or PAUSE for t in list_vocabulary(network)}
    words = tuple(token and names.get(token, token) for token in network.words)
    return add_sentence_boundaries(Network(words, network.arcs))
