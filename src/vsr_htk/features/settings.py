"""The recipe's `features` section. It has a subsection for each registered extractor."""

import re
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from vsr_htk.features.extractors import EXTRACTORS
from vsr_htk.features.extractors.base import Extractor
from vsr_htk.features.extractors.dct import DctSettings
from vsr_htk.features.inputs.settings import InputSpec, RegionSettings, TrackingSettings
from vsr_htk.features.mfcc import FRAME_PERIOD, MfccSettings
from vsr_htk.features.transforms.deltas import DeltaSettings
from vsr_htk.features.transforms.projection import LdaSettings
from vsr_htk.nn.architectures import PRETRAINED_REGION
from vsr_htk.nn.settings import TandemSettings
from vsr_htk.utils.settings import Section
from vsr_htk.video.settings import LocatorSettings

MAX_FRAME_RATE = 1000  # frames per second
AUDIO_SET = "mfcc"
VIDEO_STREAM, AUDIO_STREAM = "video", "audio"

if TYPE_CHECKING:
    SetName = str
else:
    SetName = Literal[*EXTRACTORS, AUDIO_SET]


class _CommonSettings(Section):
    sets: tuple[SetName, ...] = Field(
        default=("dct",),
        min_length=1,
        description="The feature sets to concatenate, as a list or as `dct+shape`. `mfcc` is the "
        "audio stream, and the others together are the video stream.",
    )
    rate: float | None = Field(
        default=None,
        gt=0,
        le=MAX_FRAME_RATE,
        description="Vectors per second. If unset, the most common rate of the training videos, or "
        "100 with `mfcc`.",
    )
    learn: Literal["none", "lda", "tandem"] = Field(
        default="none",
        description="Replace the visual sets by features learned from a bootstrap system's "
        "alignments: LDA of spliced vectors, or a convolutional network over the ROIs.",
    )
    locator: LocatorSettings = Field(default_factory=LocatorSettings, description="Mouth location.")
    region: RegionSettings = Field(
        default_factory=RegionSettings,
        description="The region of interest (ROI): a greyscale image cropped around the mouth.",
    )
    deltas: DeltaSettings = Field(default_factory=DeltaSettings, description="Delta computation.")


# Pydantic orders fields from base class to subclass, so a dumped recipe has the common keys, then
# the extractors' sections, then those of the learned transforms.
if TYPE_CHECKING:
    _ExtractorSections = _CommonSettings
else:
    _ExtractorSections = create_model(
        "_ExtractorSections",
        __base__=_CommonSettings,
        **{
            name: (
                extractor.settings_class,
                Field(default_factory=extractor.settings_class, description=extractor.description),
            )
            for name, extractor in EXTRACTORS.items()
        },
    )


class FeatureSettings(_ExtractorSections):
    mfcc: MfccSettings = Field(
        default_factory=MfccSettings, description="MFCCs of the audio, computed every 10 ms."
    )
    lda: LdaSettings = Field(default_factory=LdaSettings, description="For `learn: lda`.")
    tandem: TandemSettings = Field(
        default_factory=TandemSettings, description="For `learn: tandem`."
    )

    @field_validator("sets", mode="before")
    @classmethod
    def _split_set_names(cls, sets: Any) -> Any:
        return re.findall(r"[^+,\s]+", sets) if isinstance(sets, str) else sets

    @model_validator(mode="before")
    @classmethod
    def _default_to_pretrained_region(cls, values: Any) -> Any:
        match values:
            case {"learn": "tandem", "tandem": {"pretrained": True}}:
                if isinstance(region := values.get("region", {}), dict):
                    return values | {"region": PRETRAINED_REGION | region}
        return values

    @model_validator(mode="after")
    def _validate_extractors(self) -> Self:
        for name in self.sets:
            if self.sets.count(name) > 1:
                raise ValueError(f"`sets` names `{name}` more than once")
        for extractor in self.extractors:
            extractor.validate_settings(self.region)
        self._merge_input_specs()  # Raises ValueError if the extractors' inputs conflict.
        return self

    @property
    def extractors(self) -> list[Extractor[Any]]:
        """The extractors of `visual_sets`."""
        return [EXTRACTORS[name](name, getattr(self, name)) for name in self.visual_sets]

    @property
    def visual_sets(self) -> list[str]:
        """All of `sets` but `mfcc`, in order."""
        return [name for name in self.sets if name != AUDIO_SET]

    @property
    def uses_audio(self) -> bool:
        return AUDIO_SET in self.sets

    @property
    def fixed_rate(self) -> float | None:
        """Vectors per second, or None if the video's frame rate decides."""
        return self.rate or (1 / FRAME_PERIOD if self.uses_audio else None)

    @property
    def input_spec(self) -> InputSpec:
        """The inputs that the selected extractors and the learned transform read."""
        return self._merge_input_specs()

    @property
    def tracking_settings(self) -> TrackingSettings:
        return TrackingSettings(self.locator, self.region, self.input_spec.contours)

    @property
    def needs_alignments(self) -> bool:
        return self.learn != "none" and bool(self.visual_sets)

    @property
    def uses_pretrained_network(self) -> bool:
        return self.needs_alignments and self.learn == "tandem" and self.tandem.pretrained

    @property
    def needs_video(self) -> bool:
        return self.input_spec.needs_video

    @property
    def dimension(self) -> int | None:
        """The dimension of a feature vector, or None if it depends on the data."""
        width = self.visual_dimension
        return None if width is None else width + self.uses_audio * self.mfcc.dimension

    @property
    def stream_widths(self) -> dict[str, int | None]:
        """The `dimension` of each stream that has a set, in column order."""
        return ({VIDEO_STREAM: self.visual_dimension} if self.visual_sets else {}) | (
            {AUDIO_STREAM: self.mfcc.dimension} if self.uses_audio else {}
        )

    @property
    def visual_dimension(self) -> int | None:
        if self.needs_alignments:
            return None
        total = 0
        for extractor in self.extractors:
            if extractor.dimension is None:
                return None
            total += extractor.dimension * len(extractor.settings.orders)
        return total

    def dump_extraction_settings(self) -> dict[str, Any]:
        """Return the settings that determine the visual vectors before any learned transform."""
        common_keys = _CommonSettings.model_fields.keys() - {"learn"}
        values = self.model_dump(mode="json", include=common_keys | set(self.visual_sets))
        return values | {"sets": self.visual_sets, "rate": self.fixed_rate}

    def list_unused_keys(self) -> list[str]:
        """Return the dotted keys, relative to `features`, that do not affect the vectors."""
        keys = [name for name in (*EXTRACTORS, AUDIO_SET) if name not in self.sets]
        keys += [name for name in ("lda", "tandem") if name != self.learn]
        if not self.visual_sets:
            keys += ["learn", "lda", "tandem", "deltas"]
        if not self.input_spec.rois:
            keys.append("region")
        if not self.needs_video:
            keys.append("locator")
        for extractor in self.extractors:
            keys += [f"{extractor.name}.{key}" for key in extractor.list_unused_keys()]
        return keys

    def reduce_for_validation(self) -> Self:
        """Return the cheapest settings that read the same files and give the same frame counts.

        One DCT coefficient replaces every extractor that reads only ROIs. Contours are still
        tracked, because they decide which videos are skipped.
        """
        sets = [
            extractor.name
            for extractor in self.extractors
            if extractor.input_spec.supplied or extractor.input_spec.contours
        ]
        if self.needs_video:
            sets.insert(0, "dct")
        if self.uses_audio:
            sets.append(AUDIO_SET)
        update = {"sets": tuple(sets), "dct": DctSettings(coefficients=1), "learn": "none"}
        return self.model_copy(update=update)

    def _merge_input_specs(self) -> InputSpec:
        specs = (extractor.input_spec for extractor in self.extractors)
        has_network = self.needs_alignments and self.learn == "tandem"
        return reduce(InputSpec.merge, specs, InputSpec(rois=has_network))
