"""The `decode:` section of a recipe."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from vsr_htk.utils.settings import RecipePath, Section, wrap_in_list

Task = Literal["words", "phones"]

# With no beam, a loop over many more words than this takes HTK hours.
MAX_LOOP_VOCABULARY = 200

# The values that are tried on dev for a language model. The first is used without a dev set.
LANGUAGE_MODEL_SCALES = (20.0, 8.0, 50.0)
LANGUAGE_MODEL_PENALTIES = (0.0, -20.0, 20.0)
# Denser at the ends, where a stream that is far better than the other has its optimum.
AUDIO_WEIGHTS = (0.0, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
UNTUNED_AUDIO_WEIGHT = 0.5

FRAMES_PER_BLOCK_COLUMN = 100

_AS_LIST = BeforeValidator(wrap_in_list)
_DEDUPLICATED = AfterValidator(lambda values: tuple(dict.fromkeys(values)))
Penalties = Annotated[
    tuple[Annotated[float, Field(ge=-1000, le=1000)], ...], _AS_LIST, _DEDUPLICATED
]
Scales = Annotated[tuple[Annotated[float, Field(ge=0, le=1000)], ...], _AS_LIST, _DEDUPLICATED]
StreamWeights = Annotated[
    tuple[Annotated[float, Field(ge=0, le=1), AfterValidator(lambda x: round(x, 6))], ...],
    _AS_LIST,
    _DEDUPLICATED,
]
_PENALTY = (
    "HVite's `-p`, added to the log likelihood for each token: higher gives more tokens. "
    "Of a list, the best on dev is taken; without a dev set, the first."
)
_SCALE = "HVite's `-s`: the weight of the language model. A list is tuned with `penalty`."


def _format_values(values: tuple[float, ...]) -> str:
    return f"`[{', '.join(f'{value:g}' for value in values)}]`"


class _SearchSettings(Section):
    penalty: Penalties = Field((0.0,), min_length=1, description=_PENALTY)
    scale: Scales = Field((1.0,), min_length=1, description=_SCALE)
    beam: float | None = Field(
        None,
        ge=0.001,
        le=1e9,
        description="HVite's `-t`; unset means an exact search. An utterance that the beam loses "
        "is decoded again without it.",
    )
    nbest: int | None = Field(
        None, ge=2, le=1000, description="HTK only: keep this many hypotheses per test utterance."
    )
    lattices: bool = Field(False, description="HTK only: keep an SLF lattice per test utterance.")


class WordSearch(_SearchSettings):
    """Word recognition."""

    penalty: Penalties = Field(
        (),
        description=f"{_PENALTY} Empty means 0, or {_format_values(LANGUAGE_MODEL_PENALTIES)} "
        "if `grammar` is a file with probabilities.",
    )
    scale: Scales = Field(
        (),
        description=f"{_SCALE} Empty means 1, or {_format_values(LANGUAGE_MODEL_SCALES)} "
        "if `grammar` is a file with probabilities.",
    )
    grammar: Annotated[
        Literal["auto", "loop", "bigram", "none"] | RecipePath, Field(union_mode="left_to_right")
    ] = Field(
        "auto",
        description="`auto` is the corpus's own grammar; without one it is `loop`, or `none` if "
        f"training holds over {MAX_LOOP_VOCABULARY} different words. `loop` and `bigram` range "
        "over the training words. Or a file: a grammar in HParse notation, an ARPA model, an "
        "SLF network, or text with a sentence on each line, for a bigram.",
    )


class PhoneSearch(_SearchSettings):
    """Recognition of the modelled units."""

    grammar: Literal["loop", "bigram", "none"] = Field(
        "loop", description="A free loop, or a bigram estimated from the training labels."
    )
    score_silence: bool = Field(
        False, description="Count the silence at each end of an utterance as a label."
    )
    expand_contexts: bool = Field(
        True,
        description="Decode with triphones across unit boundaries. If false, each unit uses the "
        "tied states that the trees give it with no context.",
    )
    references: Literal["first", "realigned"] = Field(
        "first",
        description="The pronunciations in dev and test references: each word's first, or the one "
        "that the monophones align best with the utterance, which flatters the scores slightly.",
    )


class AdaptationSettings(Section):
    """Unsupervised adaptation to each dev and test speaker."""

    kind: Literal["none", "cmllr"] = Field(
        "none",
        description="`cmllr` estimates a feature transform from each speaker's hypotheses, and "
        "decodes again with it.",
    )
    passes: int = Field(4, ge=1, le=20, description="Rounds of decoding and estimation.")
    block_size: int = Field(
        12,
        ge=1,
        description="The largest diagonal block of the transform's matrix. A speaker with fewer "
        f"than {FRAMES_PER_BLOCK_COLUMN} frames per column of a block gets a diagonal "
        "matrix or, above 120 values per frame, the smallest blocks that HTK can read.",
    )
    min_frames: int = Field(
        200, ge=10, description="A speaker needs more frames than this to be adapted at all."
    )


class DecodeSettings(Section):
    """Recognition and scoring."""

    mixtures: Literal["last", "best", "best-per-class"] = Field(
        "last",
        description="Which stage of `hmm.mixtures` is tested: the last, the best on dev, or for "
        "each class its own best on dev.",
    )
    audio_weight: StreamWeights = Field(
        (),
        description="With separate streams, the weight of audio; video has 1 minus it. A list is "
        f"tuned on dev with `penalty` and `scale`. Empty means {len(AUDIO_WEIGHTS)} values from 0 "
        f"to 1, or {UNTUNED_AUDIO_WEIGHT} without a dev set.",
    )
    adaptation: AdaptationSettings = AdaptationSettings()
    words: WordSearch = WordSearch()
    phones: PhoneSearch = PhoneSearch()

    def get_search(self, task: Task) -> WordSearch | PhoneSearch:
        return self.words if task == "words" else self.phones

    def list_audio_weights(self, has_dev: bool) -> tuple[float, ...]:
        if has_dev:
            return self.audio_weight or AUDIO_WEIGHTS
        return self.audio_weight[:1] or (UNTUNED_AUDIO_WEIGHT,)

    def list_unused_keys(self) -> list[str]:
        return ["adaptation"] if self.adaptation.kind == "none" else []

    def list_htk_only_keys(self) -> list[str]:
        """Return the keys that are set, and that the built-in engine does not support."""
        return [
            f"decode.{task}.{key}"
            for task, search in (("words", self.words), ("phones", self.phones))
            for key in ("nbest", "lattices")
            if getattr(search, key) and search.grammar != "none"
        ]
