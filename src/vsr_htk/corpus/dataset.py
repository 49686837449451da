"""A corpus with its split, lexicon and grammar, before any video is read."""

from dataclasses import dataclass, replace
from pathlib import Path

from vsr_htk.corpus.settings import SplitSettings
from vsr_htk.corpus.skips import EXCLUSION_STAGE, SkipList, SkippingSettings, label_skips
from vsr_htk.corpus.split import scan_split
from vsr_htk.corpus.utterance import Corpus, UnusableUtterance, Utterance
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.language import scan_language
from vsr_htk.lang.lexicon import TextRules
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.lang.word_grammar import WordGrammar


@dataclass
class Dataset:
    corpus: Corpus
    sets: dict[str, list[str]]
    utterances: dict[str, Utterance]
    """Those in any set that have a video and words, by id."""
    transcripts: dict[str, tuple[str, ...]]
    """The words of every utterance in any set, usable or not; empty where they are unknown."""
    lexicon: Lexicon
    grammar: WordGrammar | None
    skips: SkipList
    errors: list[str]
    """Errors that prevent any run."""
    unscored_words: frozenset[str] = frozenset()
    """The words that are modelled, but neither output nor scored."""
    text_rules: TextRules | None = None

    def get_usable(self, *subsets: str) -> list[Utterance]:
        """Return each utterance that is not skipped in `subsets`, by default in any set, once."""
        ids = dict.fromkeys(
            id_
            for subset in subsets or self.sets
            for id_ in self.sets[subset]
            if not self.skips.is_skipped(subset, id_)
        )
        return [self.utterances[id_] for id_ in ids]


def build_dataset(
    corpus: Corpus,
    split: SplitSettings,
    lexicon_settings: LexiconSettings,
    skipping: SkippingSettings,
    word_grammar: str | Path,
    whole_words: bool = False,
    model_rules: TextRules | None = None,
) -> Dataset:
    """Read all that can be read, and collect every error instead of raising the first."""
    sets, split_errors = scan_split(corpus, split)
    errors = [*corpus.errors, *split_errors]
    skips = SkipList(sets, skipping)
    for id_, skip_reason, *_ in corpus.unusable_utterances:
        stage = EXCLUSION_STAGE if id_ in corpus.excluded_ids else "corpus"
        skips.add_skips(label_skips(stage, {id_: skip_reason}))
    selected_ids = {id_ for ids in sets.values() for id_ in ids}
    utterances = {each.id: each for each in corpus.utterances if each.id in selected_ids}
    entries: list[Utterance | UnusableUtterance] = [*corpus.utterances, *corpus.unusable_utterances]
    texts = {e.id: e.text or " ".join(e.words) for e in entries if e.id in selected_ids}

    language = scan_language(
        lexicon_settings,
        corpus.pronunciations,
        texts,
        word_grammar,
        corpus.grammar,
        whole_words,
        model_rules,
    )
    transcripts = language.transcripts
    utterances = {id_: replace(each, words=transcripts[id_]) for id_, each in utterances.items()}
    skips.add_skips(label_skips("lexicon", language.skip_reasons))
    return Dataset(
        *(corpus, sets, utterances, transcripts, language.lexicon, language.grammar, skips),
        errors=errors + language.errors,
        unscored_words=language.unscored_words,
        text_rules=language.text_rules,
    )
