"""The typed recipe: one experiment."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BeforeValidator, Field, model_validator
from pydantic.fields import FieldInfo

from vsr_htk.corpus.settings import CorpusSettings, SplitSettings
from vsr_htk.corpus.skips import SkippingSettings
from vsr_htk.features.noise_settings import CLEAN, NoiseSettings
from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM, FeatureSettings
from vsr_htk.lang.settings import LexiconSettings
from vsr_htk.plan.decode_settings import DecodeSettings
from vsr_htk.plan.htk_settings import HtkSettings
from vsr_htk.plan.settings import BootstrapSettings, HmmSettings
from vsr_htk.plan.timed_label_settings import TimedLabelSettings
from vsr_htk.utils.settings import NameOrPath, Section, wrap_in_list

Overrides = dict[str, Any]
PublishedResults = Annotated[
    tuple[NameOrPath, ...],
    BeforeValidator(wrap_in_list),
]


class SweepSettings(Section):
    """The cells that `vsr-htk sweep` runs. `train` ignores this section."""

    grid: dict[str, list[Any] | dict[str, Overrides] | None] = Field(
        default_factory=dict,
        description="Every combination is run. An axis is a recipe key with a list of values, or "
        "any name with labelled groups of settings; `null` drops an inherited axis.",
    )
    cells: list[Overrides] = Field(
        default_factory=list,
        description="A list of groups of settings, each crossed with the grid.",
    )
    folds: int | None = Field(
        None, ge=2, le=1000, description="Run each cell on this many folds by speaker."
    )


class Recipe(Section):
    name: str = Field("run", min_length=1, description="By default, the name of the recipe file.")
    description: str = Field("", description="A line for the reader.")
    corpus: CorpusSettings
    lexicon: LexiconSettings = Field(default_factory=LexiconSettings)
    split: SplitSettings = Field(default_factory=SplitSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    noise: NoiseSettings = Field(default_factory=NoiseSettings)
    timed_labels: TimedLabelSettings = Field(default_factory=TimedLabelSettings)
    bootstrap: BootstrapSettings = Field(default_factory=BootstrapSettings)
    hmm: HmmSettings = Field(default_factory=HmmSettings)
    htk: HtkSettings = Field(default_factory=HtkSettings)
    decode: DecodeSettings = Field(default_factory=DecodeSettings)
    skipping: SkippingSettings = Field(default_factory=SkippingSettings)
    sweep: SweepSettings = Field(default_factory=SweepSettings)
    published: PublishedResults = Field(
        (),
        description="Published results that the report compares with: `ramage2013`, "
        "`cappelletta2012_jeffers`, `cappelletta2012_neti`, or a confusion matrix as a CSV file.",
    )
    provenance: dict[str, str] = Field(
        default_factory=dict,
        description="For a paper's recipe: for each key or section, `stated (SECTION)`, "
        "`assumed (REASON)` or `fitted (EVIDENCE)`. Overriding a setting marks it `changed`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _disable_phone_search(cls, values: Any) -> Any:
        """Whole-word models have no smaller units to recognise."""
        match values:
            case {"hmm": {"units": "words"}}:
                decode = values.get("decode", {})
                if isinstance(decode, dict) and isinstance(
                    phones := decode.get("phones", {}), dict
                ):
                    return values | {"decode": decode | {"phones": phones | {"grammar": "none"}}}
        return values

    @model_validator(mode="before")
    @classmethod
    def _avoid_pretraining_data(cls, values: Any) -> Any:
        match values:
            case {"features": {"learn": "tandem", "tandem": {"pretrained": True}}}:
                if isinstance(split := values.get("split", {}), dict):
                    return values | {"split": {"avoid_pretraining_data": True} | split}
        return values

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        decode = self.decode
        if decode.words.grammar == decode.phones.grammar == "none":
            raise ValueError("decode.words.grammar and decode.phones.grammar are both `none`")
        if decode.mixtures == "best-per-class" and (
            self.hmm.contexts != "none" or decode.phones.grammar == "none"
        ):
            raise ValueError(
                "`decode.mixtures: best-per-class` needs `hmm.contexts: none` and a "
                "`decode.phones.grammar`"
            )
        if self.timed_labels.teach_features and self.timed_labels.source == "none":
            raise ValueError("`timed_labels.teach_features` needs a `timed_labels.source`")
        has_audio_lda = self.features.uses_audio and self.features.mfcc.lda_dimension
        if has_audio_lda and self.timed_labels.source == "none":
            raise ValueError("`features.mfcc.lda_dimension` needs a `timed_labels.source`")
        if self.has_stream_weights and self.features.mfcc.dimension < 2:
            raise ValueError("`hmm.streams: separate` needs at least 2 values of `features.mfcc`")
        snrs = {self.noise.snr, *self.noise.train_snrs}
        if self.split.resubstitution and self.features.uses_audio and snrs != {CLEAN}:
            raise ValueError(
                "`split.resubstitution` scores the training vectors, so `noise.snr` and "
                "`noise.train_snrs` must be `clean`"
            )
        return self

    @property
    def has_stream_weights(self) -> bool:
        """Whether the HMMs have a video stream and an audio stream."""
        return len(self.features.stream_widths) > 1 and self.hmm.streams == "separate"

    @property
    def tunes_stream_weights(self) -> bool:
        return self.has_stream_weights and len(self.decode.audio_weight) != 1

    @property
    def decoded_streams(self) -> list[str]:
        """The streams that can affect a hypothesis."""
        if self.has_stream_weights and self.decode.audio_weight in ((0,), (1,)):
            return [AUDIO_STREAM if self.decode.audio_weight[0] else VIDEO_STREAM]
        return list(self.features.stream_widths)

    @property
    def standalone_streams(self) -> list[str]:
        """The streams from which an utterance that lacks the other one is recognised."""
        return self.decoded_streams if self.has_stream_weights else []

    @property
    def needs_bootstrap(self) -> bool:
        """Whether a first set of visual models must align the training data."""
        return self.features.needs_alignments and not self.timed_labels.teach_features

    @property
    def starts_from_speech(self) -> bool:
        """Whether the first models start from a uniform segmentation of the speech region."""
        return self.first_start == "speech"

    @property
    def first_start(self) -> Literal["flat", "speech", "aligned"]:
        """How the first models start: the bootstrap's, if there is one."""
        return self.hmm.start if self.timed_labels.source == "none" else "aligned"

    @property
    def final_start(self) -> Literal["flat", "speech", "aligned"]:
        return "aligned" if self.features.needs_alignments else self.first_start

    def build_bootstrap_hmm(self) -> HmmSettings:
        hmm, update = self.hmm, {**dict(self.bootstrap), "units": "phonemes"}
        if hmm.units != "phonemes":  # These name the final models' units.
            tying = hmm.tying.model_copy(update={"questions": None})
            update |= {"model_states": {}, "tying": tying}
        if hmm.units == "words":
            update["states"] = HmmSettings().states
        update["optional_silence"] = hmm.optional_silence and self.bootstrap.contexts == "none"
        return hmm.model_copy(update=update)

    def get_used_settings(self) -> dict[str, Any]:
        """Return the settings that determine the result, by dotted key."""
        features, corpus, timed = self.features, self.corpus, self.timed_labels
        triphones = self.hmm.contexts != "none"
        used = {
            **dict.fromkeys(("name", "description", "sweep", "published", "provenance"), False),
            **{f"features.{key}": False for key in features.list_unused_keys()},
            **dict.fromkeys(corpus.list_unused_keys(), False),
            "noise": features.uses_audio,
            "noise.talkers": self.noise.kind == "babble",
            "noise.tuning_snrs": self.tunes_stream_weights,
            **dict.fromkeys(
                ("hmm.streams", "hmm.stream_variance_floors"), len(features.stream_widths) > 1
            ),
            **dict.fromkeys(
                ("hmm.stream_mixtures", "decode.audio_weight"), self.has_stream_weights
            ),
            **{f"decode.{key}": False for key in self.decode.list_unused_keys()},
            "split.avoid_pretraining_data": self.split.avoid_pretraining_data,
            "split.fold": bool(self.split.folds),
            "timed_labels.audio_mixtures": timed.source == "audio",
            "timed_labels.teach_features": features.needs_alignments,
            "bootstrap": self.needs_bootstrap,
            "htk.script_passes": bool(self.htk.scripts),
            "hmm.tying.viseme_questions": self.hmm.tying.questions is None,
            "hmm.start": timed.source == "none",
            "hmm.passes.timed": self.final_start != "flat",
            "hmm.passes.realigned": self.hmm.realign,
            **dict.fromkeys(("hmm.tying", "hmm.passes.triphones", "hmm.passes.tied"), triphones),
            "decode.phones.expand_contexts": triphones,
        }
        unused = tuple(f"{key}." for key, is_used in used.items() if not is_used)
        settings = flatten_settings(self.model_dump(mode="json"))
        return {key: value for key, value in settings.items() if not f"{key}.".startswith(unused)}


def flatten_settings(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict) and value:
            flat |= flatten_settings(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def get_section_type(field: FieldInfo) -> type[Section] | None:
    """Return the section type of `field`, or None if it holds a plain value."""
    kinds = (field.annotation, *get_args(field.annotation))
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Section)), None)


def list_choices(annotation: Any) -> list[Any]:
    """Return the literal values that a type annotation allows, at any depth."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in list_choices(inner)]


def iterate_schema_fields(
    section: type[Section] = Recipe, prefix: str = ""
) -> Iterator[tuple[str, FieldInfo]]:
    """Yield every key and section with its dotted name."""
    for name, field in section.model_fields.items():
        yield f"{prefix}{name}", field
        if inner := get_section_type(field):
            yield from iterate_schema_fields(inner, f"{prefix}{name}.")
