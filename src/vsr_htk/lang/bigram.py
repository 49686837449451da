"""Back-off bigram models: their estimation, their networks and their perplexity."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from vsr_htk.htk.network import Arc, Network
from vsr_htk.lang.silence import SENTENCE_END, SENTENCE_START

MIN_LOG_PROBABILITY = -99 * math.log(10)
"""ARPA's value for a probability of zero."""


@dataclass(frozen=True)
class BackoffBigram:
    """All values are natural logs. `unigrams` has both sentence boundaries."""

    unigrams: Mapping[str, float]
    backoff_weights: Mapping[str, float]
    """By history. A missing weight is 0."""
    bigrams: Mapping[tuple[str, str], float]
    """By history and successor."""

    @classmethod
    def estimate(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Estimate a model with interpolated Witten-Bell smoothing."""
        bigram_counts = Counter(
            pair
            for tokens in sentences
            for pair in pairwise([SENTENCE_START, *tokens, SENTENCE_END])
        )
        unigram_counts, type_counts, denominators = Counter[str](), Counter[str](), Counter[str]()
        for (history, successor), count in bigram_counts.items():
            unigram_counts[successor] += count
            type_counts[history] += 1
            denominators[history] += count + 1
        total = unigram_counts.total()
        unigrams = {word: count / total for word, count in unigram_counts.items()}
        return cls(
            {SENTENCE_START: MIN_LOG_PROBABILITY} | {w: math.log(p) for w, p in unigrams.items()},
            {word: math.log(type_counts[word] / denominators[word]) for word in type_counts},
            {
                (history, successor): math.log(
                    (count + type_counts[history] * unigrams[successor]) / denominators[history]
                )
                for (history, successor), count in sorted(bigram_counts.items())
            },
        )

    @classmethod
    def from_network(cls, network: Network) -> Self | None:
        """Invert `build_network`. Return None for a network that is not a back-off bigram."""
        words = network.words
        node_count = sum(word is not None for word in words)
        if (
            not {SENTENCE_START, SENTENCE_END} <= set(words)
            or len(set(words) - {None}) < node_count
        ):
            return None
        unigrams, weights, bigrams = {SENTENCE_START: MIN_LOG_PROBABILITY}, {}, {}
        backoff_nodes = set()
        for start, end, score in network.arcs:
            history, successor = words[start], words[end]
            if history and successor:
                bigrams[history, successor] = score
            elif successor and successor != SENTENCE_START:
                unigrams[successor] = score
                backoff_nodes.add(start)
            elif history and history != SENTENCE_END:
                weights[history] = score
                backoff_nodes.add(end)
        is_complete = len(unigrams) == len(weights) + 1 == node_count
        if len(backoff_nodes) == 1 and is_complete and any(weights.values()):
            return cls(unigrams, weights, bigrams)
        return None

    def get_log_probability(self, history: str, word: str) -> float:
        """Return log P(`word` | `history`). An unknown `history` gives the unigram."""
        if (history, word) in self.bigrams:
            return self.bigrams[history, word]
        return self.backoff_weights.get(history, 0.0) + self.unigrams[word]

    def compute_perplexity(self, sentences: Iterable[Sequence[str]]) -> float | None:
        """Return the perplexity of the in-vocabulary words and the sentence ends, as SRILM's."""
        log_probabilities = [
            self.get_log_probability(history, word)
            for tokens in sentences
            for history, word in pairwise([SENTENCE_START, *tokens, SENTENCE_END])
            if word in self.unigrams
        ]
        if not log_probabilities:
            return None
        return math.exp(-math.fsum(log_probabilities) / len(log_probabilities))

    def rename_words(self, names: Mapping[str, str]) -> BackoffBigram:
        """Remove the words that `names` lacks, and merge those that get the same name.

        A merged history is the mixture of its members, weighted by their unigram probabilities.
        """
        members = defaultdict[str, list[str]](list)
        for word in self.unigrams:
            if word in names:
                members[names[word]].append(word)
        unigrams = {n: _sum_logs([self.unigrams[w] for w in members[n]]) for n in members}
        priors = {w: self.unigrams[w] - unigrams[n] for n in members for w in members[n]}
        weights = {
            name: _sum_logs([priors[w] + self.backoff_weights.get(w, 0.0) for w in words])
            for name, words in members.items()
        }
        bigrams = {}
        for (history, successor), score in self.bigrams.items():
            if history in priors and successor in priors:
                pair = names[history], names[successor]
                histories, successors = members[pair[0]], members[pair[1]]
                if len(histories) + len(successors) == 2:
                    bigrams[pair] = score
                elif pair not in bigrams:
                    bigrams[pair] = _sum_logs(
                        [
                            priors[h] + self.get_log_probability(h, s)
                            for h in histories
                            for s in successors
                        ]
                    )
        return BackoffBigram(unigrams, weights, bigrams)

    def build_network(self) -> Network:
        """Return a node for each word and one for backing off, as HBuild does.

        Each word has an arc to and from the back-off node, and each bigram has an arc.
        """
        inner_words = sorted(self.unigrams.keys() - {SENTENCE_START, SENTENCE_END})
        words = [SENTENCE_START, *inner_words, SENTENCE_END]
        nodes = {word: index for index, word in enumerate(words)}
        backoff_node = len(words)
        arcs = [Arc(nodes[w], backoff_node, self.backoff_weights.get(w, 0.0)) for w in words[:-1]]
        arcs += [Arc(backoff_node, nodes[word], self.unigrams[word]) for word in words[1:]]
        arcs += [
            Arc(nodes[history], nodes[successor], score)
            for (history, successor), score in self.bigrams.items()
            if history != SENTENCE_END and successor != SENTENCE_START
        ]
        return Network((*words, None), tuple(arcs))


def build_bigram_network(sentences: Iterable[Sequence[str]]) -> Network:
    return BackoffBigram.estimate(sentences).build_network()


def _sum_logs(values: Sequence[float]) -> float:
    """Return log(sum(exp(`values`)))."""
    max_value = max(values)
    return max_value + math.log(sum(math.exp(value - max_value) for value in values))
