"""The words, pronunciations and word grammar of an experiment."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import NamedTuple

from vsr_htk.htk.network_grammar import parse_grammar
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.grammar_files import read_word_grammar
from vsr_htk.lang.lexicon import PronunciationSource, TextRules
from vsr_htk.lang.networks import restrict_network
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.lang.word_grammar import ModelSource, WordGrammar, convert_grammar
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.messages import format_truncated_list


class Language(NamedTuple):
    transcripts: dict[str, tuple[str, ...]]
    """The words of each text, by utterance id."""
    lexicon: Lexicon
    grammar: WordGrammar | None
    unscored_words: frozenset[str]
    """The words that are modelled, but neither output nor scored."""
    skip_reasons: dict[str, str]
    """By utterance id, why its transcript cannot be modelled."""
    errors: list[str]
    """Errors that prevent any run."""
    text_rules: TextRules


def scan_language(
    settings: LexiconSettings,
    overrides: Lexicon,
    texts: Mapping[str, str],
    grammar_choice: str | Path,
    corpus_grammar: str | None,
    whole_words: bool = False,
    model_rules: TextRules | None = None,
) -> Language:
    """Match `texts`, by utterance id, and the grammar to the dictionaries. Collect every error."""
    source = PronunciationSource(settings, overrides, whole_words, model_rules)
    errors = list(source.errors)
    transcripts = {id_: source.vocabulary.split_text(text) for id_, text in texts.items()}
    grammar = None
    try:
        if isinstance(grammar_choice, Path):
            grammar = read_word_grammar(grammar_choice, source.vocabulary, transcripts.values())
        elif grammar_choice == "auto" and corpus_grammar:
            parsed_grammar = parse_grammar(corpus_grammar, "the corpus's grammar")
            grammar = convert_grammar(parsed_grammar, source.vocabulary)
    except VsrError as error:
        errors.append(str(error))
    transcript_words = {word for words in transcripts.values() for word in words}
    lexicon = source.look_up_words(transcript_words.union(grammar.words if grammar else ()))
    try:
        if grammar and grammar.source:
            grammar, lexicon = _remove_unusable_words(
                grammar, grammar.source, lexicon, transcript_words
            )
    except VsrError as error:
        grammar = None
        errors.append(str(error))
    # A word outside the grammar only skips its utterances.
    if grammar and (missing_words := [word for word in grammar.words if word not in lexicon]):
        errors.append(source.describe_missing_words(missing_words, transcripts))
    skip_reasons = {}
    for id_, words in transcripts.items():
        if not words:
            skip_reasons[id_] = "the transcript has only silence words"
        elif unknown_words := [word for word in dict.fromkeys(words) if word not in lexicon]:
            skip_reasons[id_] = (
                f"no pronunciation for {', '.join(unknown_words)}; "
                f"add it to `lexicon.dictionary`{source.describe_cmudict()}"
            )
    rules = source.build_text_rules(lexicon)
    unscored_words = frozenset(rules.unscored_words)
    return Language(transcripts, lexicon, grammar, unscored_words, skip_reasons, errors, rules)


def _remove_unusable_words(
    grammar: WordGrammar, source: ModelSource, lexicon: Lexicon, transcript_words: Set[str]
) -> tuple[WordGrammar, Lexicon]:
    """Remove the network's words that have no pronunciation, or a phone that no transcript has.

    The language model therefore adds no unit to the acoustic model. The decoding plan narrows the
    phones further, to those of the training set.
    """
    missing_words = tuple(word for word in grammar.words if word not in lexicon)
    phones = {p for word in transcript_words for each in lexicon.get(word, ()) for p in each}
    usable_lexicon = {
        word: variants
        for word in lexicon
        if (
            variants := tuple(filter(phones.issuperset, lexicon[word])) if phones else lexicon[word]
        )
    }
    unmodelled_words = tuple(word for word in lexicon if word not in usable_lexicon)
    if not (network := restrict_network(grammar.network, usable_lexicon)):
        names = format_truncated_list([*missing_words, *unmodelled_words]) or "it has no words"
        cause = "has no sentence whose words all have a pronunciation in the corpus's phones"
        raise InputError(source.path, f"{cause}: {names}")
    source = source._replace(missing_words=missing_words, unmodelled_words=unmodelled_words)
    return WordGrammar.from_network(network, source), usable_lexicon
