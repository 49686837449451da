"""The language that a plan models, and its utterances, in symbols that are safe for HTK."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vsr_htk.htk.labels import Label
from vsr_htk.htk.network import Network
from vsr_htk.lang.contexts import Units
from vsr_htk.lang.silence import SIL


@dataclass(frozen=True)
class Lang:
    units: Units
    """The phonemes or visemes that get a model, without `sil` and `sp`."""
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The groups of units that the decision trees' questions ask about."""
    lexicon: Mapping[str, tuple[Units, ...]] = field(default_factory=dict)
    grammar: str | None = None
    """A word grammar in HParse notation, silences included."""
    grammar_words: tuple[str, ...] = ()
    """The vocabulary of `grammar` or `network`."""
    network: Network | None = None
    """The word network of a language model, which replaces `grammar`."""
    unscored_words: frozenset[str] = frozenset()
    """The words that are modelled, but neither output nor scored."""
    unit_names: Mapping[str, str] = field(default_factory=dict)
    """By symbol, the user's spelling of each unit."""
    word_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def unit_symbols(self) -> dict[str, str]:
        """Return each unit's symbol by its spelling, and by the symbol itself."""
        exact = {name: symbol for symbol, name in self.unit_names.items()}
        return {unit: unit for unit in (*self.units, SIL)} | exact


@dataclass(frozen=True)
class HtkUtterance:
    name: str
    frame_count: int
    """0 for a dev or test utterance that cannot be decoded, and so counts as deletions."""
    words: tuple[str, ...]
    segments: tuple[Label, ...] = ()
    """Aligned units, with times in frames."""
    edge_silences: tuple[bool, bool] = (True, True)
    """With optional silence, whether it seems to start and to end with `sil`."""
    speaker: str = ""
    missing_stream: str | None = None
    """The name of a stream whose columns hold no data."""
    condition: str = ""
    """Set for another version of its features, such as one with noise."""

    @property
    def path(self) -> str:
        return get_parameter_path(self.name, self.condition)


def get_parameter_directory(condition: str = "") -> str:
    return f"data_{condition}" if condition else "data"


def get_parameter_path(name: str, condition: str = "") -> str:
    """Return the path of an utterance's parameter file, relative to the work directory."""
    return f"{get_parameter_directory(condition)}/{name}.fea"
