"""The `hmm:` and `bootstrap:` sections of a recipe."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vsr_htk.lang.contexts import Contexts
from vsr_htk.lang.silence import SIL
from vsr_htk.utils.settings import NameOrPath, RecipePath, Section, wrap_in_list

_WORD_STATE_COUNT, _SILENCE_STATE_COUNT = 8, 3


def _expand_mixture_count(value: Any) -> Any:
    """Expand a single count to the powers of two below it, followed by the count."""
    if type(value) is int and 1 <= value <= 128:
        return [2**power for power in range((value - 1).bit_length())] + [value]
    return wrap_in_list(value)


def _check_mixture_counts(counts: tuple[int, ...]) -> tuple[int, ...]:
    if any(first >= second for first, second in pairwise(counts)):
        raise ValueError("the counts must rise from each to the next")
    return counts if counts[0] == 1 else (1, *counts)


StreamName = Literal["audio", "video"]
StateCount = Annotated[int, Field(ge=1, le=50)]
Passes = Annotated[int, Field(ge=1, le=100)]
Mixtures = Annotated[
    tuple[Annotated[int, Field(ge=1, le=128)], ...],
    Field(min_length=1),
    BeforeValidator(_expand_mixture_count),
    AfterValidator(_check_mixture_counts),
]


class PassCounts(Section):
    """How many times HERest re-estimates the models at each stage."""

    timed: Passes = Field(3, description="On single segments, unless the start is flat.")
    monophones: Passes = Field(3, description="After the flat or timed start.")
    silence: Passes = Field(2, description="After the silence models are fixed.")
    realigned: Passes = Field(2, description="After pronunciations are chosen.")
    triphones: Passes = Field(2, description="After triphones are cloned.")
    tied: Passes = Field(2, description="After states are tied.")
    mixtures: Passes = Field(2, description="After each split of mixtures, or of streams.")


class TyingSettings(Section):
    """The decision trees that tie triphone states."""

    outlier_threshold: float = Field(
        100, ge=0, description="RO: minimum occupancy of a tied state, in frames."
    )
    split_threshold: float = Field(
        350, ge=0, description="TB: minimum gain in log likelihood for a split."
    )
    viseme_questions: bool = Field(
        True, description="Ask about the traditional visemes as well as the acoustic classes."
    )
    questions: RecipePath | None = Field(
        None, description="A file of HHEd `QS` lines, which replace the shipped questions."
    )


class HmmSettings(Section):
    """The models and their training."""

    units: Literal["phonemes", "words"] | NameOrPath = Field(
        "phonemes",
        description="What is modelled: `phonemes`, whole `words`, or the visemes of a named map or "
        "a map file.",
    )
    states: StateCount = Field(
        3, description=f"Emitting states, left to right, no skips. {_WORD_STATE_COUNT} for `words`."
    )
    model_states: dict[str, StateCount] = Field(
        default_factory=dict,
        description="By unit or `sil`, a state count that replaces `states`. With `words`, `sil` "
        f"has {_SILENCE_STATE_COUNT} unless it is given here.",
    )
    start: Literal["speech", "flat"] = Field(
        "speech",
        description="Without timed labels: `speech` divides each utterance's speech region equally "
        "between its units, finding it in the audio or, without audio, in the lips' motion. `flat` "
        "gives every state the global mean, so the first and last words learn the silence.",
    )
    silence: Literal["skips", "ergodic"] = Field(
        "skips",
        description="`skips` joins the first and last states of `sil` both ways; `ergodic` "
        "joins all of its states.",
    )
    optional_silence: bool = Field(
        False,
        description="Let an utterance start or end without `sil`, as tightly cut clips do. Needs "
        "`contexts: none`.",
    )
    short_pause: bool = Field(True, description="Put the optional one-state `sp` after words.")
    variance_floor: float = Field(
        0.01,
        gt=0,
        le=10,
        description="As a multiple of the global variance. Above 1, most variances are equal.",
    )
    realign: bool = Field(True, description="Let HVite choose among a word's pronunciations.")
    contexts: Contexts = Field(
        "cross-word",
        description="Triphone contexts; `none` stops at monophones, as whole words do.",
    )
    tying: TyingSettings = TyingSettings()
    mixtures: Mixtures = Field(
        (1, 2, 4),
        description="Gaussians per state at each stage. A single number doubles up to it.",
    )
    streams: Literal["separate", "concatenated"] = Field(
        "separate",
        description="With audio and video features: an HMM stream for each, weighted by "
        "`decode.audio_weight`, or one stream of both.",
    )
    stream_mixtures: dict[StreamName, Annotated[int, Field(ge=1, le=128)]] = Field(
        default_factory=dict,
        description="For the separate stream `audio` or `video`, an upper limit on `mixtures`.",
    )
    stream_variance_floors: dict[StreamName, Annotated[float, Field(gt=0, le=10)]] = Field(
        default_factory=dict,
        description="For the `audio` or `video` values, a replacement for `variance_floor`.",
    )
    passes: PassCounts = PassCounts()
    shards: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Shards that HERest and HVite split the data into, and so the most cores "
        "that they use. Unset gives two per 1,000 training utterances. Results can differ in the "
        "last digits with it, never with `--jobs`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_word_defaults(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("units") == "words":
            return {"states": _WORD_STATE_COUNT} | values | {"contexts": "none"}
        return values

    @model_validator(mode="after")
    def _check_optional_silence(self) -> Self:
        if self.optional_silence and self.contexts != "none":
            raise ValueError("`optional_silence` needs `contexts: none` or `units: words`")
        return self

    @property
    def silence_state_count(self) -> int:
        default = _SILENCE_STATE_COUNT if self.units == "words" else self.states
        return self.model_states.get(SIL, default)

    def list_stages(self) -> list[str]:
        """Return the names of the training stages, in order."""
        return [
            *("start", "monophones", "silence"),
            *(("realigned",) if self.realign else ()),
            *(("triphones", "tied") if self.contexts != "none" else ()),
            *(f"mix{count}" for count in self.mixtures[1:]),
        ]


class BootstrapSettings(Section):
    """The first phoneme models, whose alignments supervise learned features.

    Other settings are as in `hmm`. Without timed labels, the final models start from these
    alignments too.
    """

    contexts: Contexts = Field("none", description="As `hmm.contexts`.")
    mixtures: Mixtures = Field((1, 2, 4), description="As `hmm.mixtures`.")
