"""The interface between a corpus layout and the rest of the package."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Corpus
from vsr_htk.lang.dictionary import Lexicon


@dataclass(frozen=True, kw_only=True)
class CorpusReader:
    """Everything that is specific to one `corpus.kind`."""

    add_utterances: Callable[[Corpus, Path, CorpusSettings], None]
    """Add the utterances under the resolved `corpus.root` to an empty corpus."""
    layout: str
    """The expected files. It completes "expected ..." in the error for a root without any."""
    root_type: Literal["directory", "file", "generated"] = "directory"
    """What `corpus.root` names. A generated root need not exist, and `init` never detects it."""
    setting_names: tuple[str, ...] = ()
    """The `CorpusSettings` fields that the reader uses, besides kind, root and speakers."""
    allows_missing_video: bool = False
    """Whether an utterance without a video is usable when the recipe supplies its features."""
    grammar: str | None = None
    """The corpus's word grammar, in HParse notation and without silences."""
    pronunciations: Lexicon = field(default_factory=dict)
    """Pronunciations that take precedence over CMUdict's."""
    planted_classes: Mapping[str, tuple[str, ...]] | None = None
    """The ground-truth phonemes of each viseme class, which only a generated corpus has."""

    recipe_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings by dotted key that replace the schema's defaults. Any recipe can override them."""

    def create_empty_corpus(self, needs_video: bool = True) -> Corpus:
        """Return a corpus with this reader's grammar and pronunciations, and no utterances."""
        return Corpus(
            grammar=self.grammar,
            pronunciations=dict(self.pronunciations),
            planted_classes=self.planted_classes,
            synthetic=self.root_type == "generated",
            needs_video=needs_video or not self.allows_missing_video,
        )
