"""MFCCs, for the audio aligner and for the feature set `mfcc`."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from vsr_htk.features.extractors.base import ExtractorSettings
from vsr_htk.features.transforms.deltas import DeltaSettings, add_deltas
from vsr_htk.features.transforms.interpolation import compute_frame_centres, interpolate_frames
from vsr_htk.features.transforms.normalisation import apply_cmvn
from vsr_htk.features.transforms.splicing import splice_frames

SAMPLE_RATE = 16_000
FRAME_PERIOD = 0.01  # seconds
DIMENSION = 39
_FILTER_COUNT = 23
_PADDING_SOURCE_FRAMES = 10
_LDA_CONTEXT = 8  # frames on each side


class MfccSettings(ExtractorSettings):
    coefficients: int = Field(
        default=13,
        ge=1,
        le=_FILTER_COUNT,
        description=f"Cepstral coefficients of {_FILTER_COUNT} mel filters. The first is replaced "
        "by the log energy.",
    )
    lda_dimension: int | None = Field(
        default=None,
        ge=1,
        le=500,
        description="Stack each vector with the eight before and after it, and reduce them "
        "to this many values by LDA. It needs `timed_labels`, and `orders: [0]` suffices.",
    )

    @model_validator(mode="after")
    def _check_lda_dimension(self) -> Self:
        stacked_dimension = (2 * _LDA_CONTEXT + 1) * self.coefficients * len(self.orders)
        if self.dimension > stacked_dimension:
            raise ValueError(
                f"`lda_dimension: {self.dimension}` exceeds the {stacked_dimension} stacked values"
            )
        return self

    @property
    def dimension(self) -> int:
        return self.lda_dimension or self.coefficients * len(self.orders)


class AudioFrames(NamedTuple):
    vectors: np.ndarray  # (frame_count, dimension)
    log_energies: np.ndarray  # (frame_count,), without normalisation


def compute_mfcc(
    samples: np.ndarray, frame_count: int, is_recorded: np.ndarray | None = None
) -> np.ndarray:
    """Return (frame_count, 39): 13 mean-normalised MFCCs, their deltas and their delta-deltas.

    `samples` are in [-1, 1] at `SAMPLE_RATE`. Frames after their end, and frames whose centre
    sample is False in `is_recorded`, are filled with the audio's own lowest-energy frames.
    """
    settings = MfccSettings()
    return _add_dynamics(_compute_cepstra(samples, frame_count, is_recorded, settings), settings)


def compute_audio_frames(
    samples: np.ndarray,
    is_recorded: np.ndarray | None,
    settings: MfccSettings,
    frame_count: int,
    rate: float,
) -> AudioFrames:
    """Return `frame_count` frames at `rate` per second, of which the first starts with `samples`.

    They are computed as by `compute_mfcc`, every 10 ms, and then interpolated.
    """
    analysis_count = max(round(frame_count / rate / FRAME_PERIOD), 1)
    cepstra = _compute_cepstra(samples, analysis_count, is_recorded, settings)
    times = compute_frame_centres(range(analysis_count), 1 / FRAME_PERIOD)
    target_times = compute_frame_centres(range(frame_count), rate)
    return AudioFrames(
        interpolate_frames(_add_dynamics(cepstra, settings), times, target_times),
        interpolate_frames(cepstra[:, 0], times, target_times),
    )


def splice_audio_frames(vectors: np.ndarray, rate: float) -> np.ndarray:
    """Return the input of the LDA, given `vectors` at `rate` per second."""
    return splice_frames(vectors, _LDA_CONTEXT, max(round(rate * FRAME_PERIOD), 1))


def _add_dynamics(cepstra: np.ndarray, settings: MfccSettings) -> np.ndarray:
    return add_deltas(apply_cmvn(cepstra, settings.normalise), settings.orders, DeltaSettings())


def _compute_cepstra(
    samples: np.ndarray, frame_count: int, is_recorded: np.ndarray | None, settings: MfccSettings
) -> np.ndarray:
    import kaldi_native_fbank

    options = kaldi_native_fbank.MfccOptions()
    options.num_ceps, options.mel_opts.num_bins = settings.coefficients, _FILTER_COUNT
    options.frame_opts.samp_freq = SAMPLE_RATE
    options.frame_opts.snip_edges = False  # Centres frame i at (i + 0.5) * FRAME_PERIOD.
    options.frame_opts.dither = 0  # The library's dither is not seeded.
    dither = np.random.default_rng(0).standard_normal(len(samples), np.float32)
    analyser = kaldi_native_fbank.OnlineMfcc(options)
    analyser.accept_waveform(SAMPLE_RATE, (samples * 32768 + dither).tolist())
    analyser.input_finished()
    cepstra = np.array([analyser.get_frame(i) for i in range(analyser.num_frames_ready)])
    indices = np.arange(min(len(cepstra), frame_count))
    if is_recorded is not None:
        centres = ((indices + 0.5) * FRAME_PERIOD * SAMPLE_RATE).astype(int)
        indices = indices[is_recorded.take(centres, mode="clip")]
    low_energy = cepstra[indices[np.argsort(cepstra[indices, 0])[:_PADDING_SOURCE_FRAMES]]]
    filled = np.resize(low_energy, (frame_count, cepstra.shape[1]))
    filled[indices] = cepstra[indices]
    return filled
