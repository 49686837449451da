import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.audible_corpus import SAMPLE_RATE, write_wav
from vsr_htk.config.load import load_recipe
from vsr_htk.features.audio import Waveform
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.mfcc import MfccSettings, compute_audio_frames
from vsr_htk.features.noise import Noise, read_noise_halves
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.utils.errors import InputError, UsageError

SPEECH = slice(1000, 2500)
INTERMITTENT_NOISE = np.r_[np.zeros(20_000), np.random.default_rng(1).normal(50, 300, 5000)]


def create_waveform():
    samples = np.zeros(4000, np.float32)
    samples[SPEECH] = np.random.default_rng(0).normal(0, 0.1, 1500)
    return Waveform(samples, np.ones(4000, bool), SPEECH)


@given(st.floats(-30, 40), st.integers(0, 1000), st.sampled_from([None, INTERMITTENT_NOISE]))
def test_noise_has_the_stated_snr_over_the_speech_region(snr, seed, recording):
    waveform = create_waveform()
    noise = Noise(recording, seed).add_to(waveform, snr, "key") - waveform.samples
    ratio = waveform.samples[SPEECH].var() / noise[SPEECH].var()
    assert 10 * np.log10(ratio) == pytest.approx(snr, abs=0.01)


def test_excerpt_depends_on_seed_and_utterance_but_not_on_snr():
    waveform = create_waveform()

    def draw_noise(seed, snr, key):
        return Noise(None, seed).add_to(waveform, snr, key) - waveform.samples

    np.testing.assert_allclose(draw_noise(0, 0, "a"), 10 * draw_noise(0, 20, "a"), atol=1e-6)
    assert not np.allclose(draw_noise(0, 0, "a"), draw_noise(1, 0, "a"))
    assert not np.allclose(draw_noise(0, 0, "a"), draw_noise(0, 0, "b"))


def test_noise_file_gives_disjoint_halves(tmp_path):
    ramp = np.linspace(-0.5, 0.5, 2 * SAMPLE_RATE)
    first, second = read_noise_halves(write_wav(tmp_path / "noise.wav", ramp))
    assert len(first) == len(second) == SAMPLE_RATE
    assert first.max() <= 0 <= second.min()


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.linspace(0, 1, 8000), "lasts 0.50 s"),
        (np.r_[np.linspace(0, 1, 16_000), np.zeros(16_000)], "second half is silent"),
    ],
)
def test_unusable_noise_file_is_named(tmp_path, samples, cause):
    with pytest.raises(InputError, match=f"noise.wav: .*{cause}"):
        read_noise_halves(write_wav(tmp_path / "noise.wav", samples))


@pytest.mark.parametrize("rate", [25, 30, 100, 200])
def test_mfcc_frames_are_centred_like_visual_frames(rate):
    times = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
    burst = np.exp(-(((times - 1.2) / 0.08) ** 2)) * np.sin(2000 * np.pi * times)
    frames = compute_audio_frames(burst, None, MfccSettings(coefficients=5), 2 * rate, rate)
    centre = np.average((np.arange(2 * rate) + 0.5) / rate, weights=np.exp(frames.log_energies))
    assert frames.vectors.shape == (2 * rate, 15)
    assert centre == pytest.approx(1.2, abs=0.001)


def test_audio_settings_are_not_in_the_key_of_visual_vectors():
    visual = FeatureSettings(sets="dct", rate=100)
    both = FeatureSettings(sets="mfcc+dct", mfcc={"coefficients": 20})
    assert Frontend(both, 25, (8, 8)).cache_key == Frontend(visual, 25, (8, 8)).cache_key
    assert both.stream_widths == {"video": 132, "audio": 60}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"noise.snr": "loud"}, "expected a number of dB or `clean`"),
        ({"noise.train_snrs": ["clean", 500]}, "500 dB is outside"),
        ({"noise.snr": 0, "split.resubstitution": True}, "must be `clean`"),
    ],
)
def test_invalid_noise_settings_are_refused(overrides, message):
    with pytest.raises(UsageError, match=message):
        load_recipe("demo", {"features.sets": "mfcc", **overrides})
