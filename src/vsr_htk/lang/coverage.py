"""How well a recogniser's vocabulary and language model fit a set of transcripts."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from vsr_htk.lang.bigram import BackoffBigram


class Coverage(NamedTuple):
    """The field names are keys of results.json."""

    words: int
    oov_words: int
    oov_rate: float | None
    """The percentage of `words` that are outside the vocabulary, or None without words."""
    perplexity: float | None
    """Of the other words and the sentence ends. None unless the network is a back-off bigram."""


def measure_coverage(
    sentences: Iterable[Sequence[str]], vocabulary: Container[str], bigram: BackoffBigram | None
) -> Coverage:
    sentences = [words for words in sentences if words]
    word_count = sum(map(len, sentences))
    oov_count = sum(word not in vocabulary for words in sentences for word in words)
    return Coverage(
        word_count,
        oov_count,
        100 * oov_count / word_count if word_count else None,
        bigram.compute_perplexity(sentences) if bigram else None,
    )
