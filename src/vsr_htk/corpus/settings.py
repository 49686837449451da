"""The `corpus:` and `split:` sections of a recipe."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from vsr_htk.corpus.readers import READER_MODULES, load_reader
from vsr_htk.utils.settings import RecipePath, Section

SET_NAMES = ("train", "dev", "test")
_COMMON_SETTING_NAMES = ("kind", "root", "speakers")
_FRACTION = re.compile(r"(-?\d*[.,]?\d+(?:[eE]-?\d+)?)\s*(%?)")

if TYPE_CHECKING:
    CorpusKind = str
else:
    CorpusKind = Literal[*READER_MODULES]


def _convert_int_to_str(value: object) -> object:
    return str(value) if type(value) is int else value


def _parse_quoted_fraction(value: object) -> object:
    """Convert text such as "0.1", "0,1" or "10%" to a number. A file of that name is `./0.1`."""
    if isinstance(value, str) and (match := _FRACTION.fullmatch(value.strip())):
        return float(match[1].replace(",", ".")) / (100 if match[2] else 1)
    return value


def _get_set_format(value: object) -> str:
    if isinstance(value, list | tuple):
        return "list"
    return "file" if isinstance(value, str | Path) else "fraction"


Names = tuple[Annotated[str, BeforeValidator(_convert_int_to_str)], ...]
SetSpecification = Annotated[
    Annotated[float, Field(ge=0, le=1), Tag("fraction")]
    | Annotated[RecipePath, Tag("file")]
    | Annotated[Names, Tag("list")],
    Discriminator(_get_set_format),
    BeforeValidator(_parse_quoted_fraction),
]


class SyntheticSettings(Section):
    """The size of the generated corpus."""

    speakers: int = Field(default=6, ge=1, le=1000, description="Number of generated speakers.")
    clips: int = Field(default=40, ge=1, le=100_000, description="Clips per speaker.")
    seed: int = Field(
        default=0, ge=0, description="Seed of the faces, the sentences and the motion."
    )


class CorpusSettings(Section):
    """The location and layout of the videos and their transcripts."""

    kind: CorpusKind = Field(description="The layout of the corpus.")
    root: RecipePath | None = Field(
        None,
        description="The corpus's or one speaker's directory; for `manifest`, a CSV file with "
        "`id, speaker, video, text`; for `synthetic`, the output directory.",
    )
    speakers: Names = Field((), description="Read only these speakers. Empty reads all.")
    prompts: RecipePath | None = Field(
        None,
        description="For `vidtimit` and `tcd-timit`: TIMIT's PROMPTS.TXT. By default it is "
        "searched for in the root, its parent and its grandparent.",
    )
    camera: Literal["straightcam", "30degcam"] = Field(
        "straightcam", description="For `tcd-timit`: the camera to read."
    )
    synthetic: SyntheticSettings = Field(
        SyntheticSettings(), description="For `synthetic`: the size and seed."
    )

    def list_unused_keys(self) -> list[str]:
        """Return the dotted `corpus.*` keys that the reader of this `kind` ignores."""
        used_names = (*_COMMON_SETTING_NAMES, *load_reader(self.kind).setting_names)
        return [f"corpus.{name}" for name in type(self).model_fields if name not in used_names]


class SplitSettings(Section):
    """The assignment of utterances to the train, dev and test sets."""

    train: SetSpecification | None = Field(
        None,
        description="A file of utterance ids or speakers, a list of them, or a fraction of the "
        "corpus. If unset, all utterances that are in neither dev nor test.",
    )
    dev: SetSpecification | None = Field(
        0.1, description="The same forms. 0 or unset gives no dev set."
    )
    test: SetSpecification = Field(0.1, description="The same forms.")
    by: Literal["utterance", "speaker"] = Field(
        "utterance",
        description="What fractions sample: utterances, stratified by speaker, or whole "
        "speakers, stratified by gender if the corpus provides it.",
    )
    seed: int = Field(0, ge=0, description="Seed of the fractions and the folds.")
    exclude_from_test: Names = Field(
        (),
        description="Names or ids, with `*` and `?` as wildcards, that enter the test set only "
        "when listed explicitly. TIMIT's shared sentences are `[sa1, sa2]`.",
    )
    avoid_pretraining_data: bool = Field(
        False,
        description="Fractions of dev and test take no clip that the shipped network was "
        "pretrained on, unless no other is left. True by default if the recipe uses it.",
    )
    folds: int | None = Field(
        None,
        ge=2,
        le=1000,
        description="Partition the speakers into this many folds, and test on one.",
    )
    fold: int = Field(1, ge=1, description="The fold to test on, counted from 1.")
    resubstitution: bool = Field(
        False,
        description="Score the training set in place of the test set. The scores then say nothing "
        "about unseen data, and every output says so. With `test: 0`, nothing is held out.",
    )

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        fraction_sum = sum(
            value for value in (self.train, self.dev, self.test) if isinstance(value, float)
        )
        if self.folds is None and fraction_sum > 1 + 1e-6:
            raise ValueError(
                f"the fractions of train, dev and test sum to {fraction_sum:g}, which exceeds 1"
            )
        if self.fold > (self.folds or 1):
            raise ValueError(f"fold={self.fold} requires `folds` of at least {self.fold}")
        if self.folds and any(isinstance(value, Path | tuple) for value in (self.train, self.test)):
            raise ValueError(
                "`folds` determines train and test, so neither can be a file or a list"
            )
        return self
