"""The recipe's `noise` section."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from vsr_htk.utils.settings import RecipePath, Section, wrap_in_list

CLEAN = "clean"
_MAX_SNR = 100  # dB, of either sign


def _parse_snr(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value.lower() == CLEAN):
        return CLEAN
    if isinstance(value, str | bool) or not isinstance(value, int | float):
        raise ValueError(f"expected a number of dB or `{CLEAN}`, but got {value!r}")
    if not abs(value) <= _MAX_SNR:
        raise ValueError(f"{value} dB is outside [-{_MAX_SNR}, {_MAX_SNR}]")
    return value


def _parse_kind(value: Any) -> Any:
    is_name = isinstance(value, str) and value.lower() in ("white", "babble")
    return value.lower() if is_name else value


Snr = Annotated[float | Literal["clean"], BeforeValidator(_parse_snr)]
_Snrs = Annotated[tuple[Snr, ...], BeforeValidator(wrap_in_list)]


class NoiseSettings(Section):
    """The noise that is added to the audio of the feature set `mfcc`."""

    kind: Annotated[
        Literal["white", "babble"] | RecipePath,
        Field(union_mode="left_to_right"),
        BeforeValidator(_parse_kind),
    ] = Field(
        "babble",
        description="Gaussian `white` noise, `babble` made from training utterances, or an audio "
        "file, whose first half is for training and whose second half is for dev and test.",
    )
    snr: Snr = Field(
        "clean",
        description="The signal-to-noise ratio of dev and test audio over each utterance's speech "
        "region, in dB, or `clean`.",
    )
    train_snrs: _Snrs = Field(
        ("clean",),
        min_length=1,
        max_length=20,
        description="Each training utterance is used once at each of these.",
    )
    tuning_snrs: Annotated[_Snrs, AfterValidator(lambda snrs: tuple(dict.fromkeys(snrs)))] = Field(
        ("clean", 15.0, 10.0, 5.0, 0.0, -5.0, -10.0),
        max_length=20,
        description="The stream weights are also tuned on dev at each of these, and stored in the "
        "model file. With none, `transcribe` always uses those of `snr`.",
    )
    talkers: int = Field(8, ge=1, le=64, description="Simultaneous utterances in `babble`.")
    seed: int = Field(0, ge=0, description="Seeds the noise, and each utterance's part of it.")


def format_snr(snr: Snr) -> str:
    return snr if isinstance(snr, str) else f"{snr:g} dB"
