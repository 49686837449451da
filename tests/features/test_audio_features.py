from dataclasses import replace

import numpy as np
import pytest
from scipy.io import wavfile

from support.videos import draw_talking_head, generate_tone, write_recording, write_video
from vsr_htk.corpus.utterance import Span, Utterance
from vsr_htk.features.audio import extract_audio_features
from vsr_htk.features.mfcc import compute_mfcc
from vsr_htk.features.speech_activity import find_audible_region
from vsr_htk.runtime.workers import Workers
from vsr_htk.video import audio as audio_module


def test_mfcc_energy_follows_the_signal_and_padding_has_low_energy(rng):
    samples = rng.normal(0, 1e-3, 16000).astype(np.float32)
    samples[8000:] += 0.3 * np.sin(np.arange(8000) * 0.2, dtype=np.float32)
    vectors = compute_mfcc(samples, 120)
    assert vectors.shape == (120, 39)
    assert np.flatnonzero(vectors[:, 0] > 0).tolist() == list(range(49, 100))


@pytest.mark.parametrize("seed", range(5))
def test_speech_region_includes_a_pause_and_excludes_a_click(seed):
    amplitudes = np.full(300, 1e-3)
    amplitudes[[*range(20, 24), *range(90, 140), *range(155, 210)]] = 0.2
    samples = np.random.default_rng(seed).standard_normal(300 * 160) * np.repeat(amplitudes, 160)
    assert find_audible_region(compute_mfcc(samples, 300)) == pytest.approx((90, 210), abs=2)


def test_speech_region_of_constant_energy_is_the_whole_utterance():
    assert find_audible_region(np.zeros((50, 39))) == (0, 50)


def test_audio_features_have_the_duration_of_the_video(extract, utterances, cache, tmp_path):
    video = write_video(tmp_path / "no-audio.mp4", draw_talking_head()[0])
    without_audio = Utterance("no-audio", "speaker", video, video, ("a",))
    visual, padded_id, short_audio_id = extract(), utterances[0].id, utterances[1].id
    frame_counts = {padded_id: visual.frame_counts[padded_id] + 5, short_audio_id: 999}
    visual = replace(visual, frame_counts=frame_counts)
    audio = extract_audio_features([*utterances[:2], without_audio], cache, Workers(), visual)
    assert audio.load_vectors(padded_id).shape == (4 * frame_counts[padded_id], 39)
    assert audio.skip_reasons.keys() == {"no-audio", short_audio_id}
    assert audio.mismatches.keys() == {short_audio_id}
    assert "shorter than its video's" in audio.skip_reasons[short_audio_id]


def write_tone(path, duration, tone_time):
    wavfile.write(path, 16000, generate_tone(np.arange(round(duration * 16000)) / 16000, tone_time))
    return path


def locate_tones(cache, video, audio, spans=(None,)):
    """Return, for each span, the tone's time on the file's timeline or the skip reason."""
    utterances = [Utterance(str(span), "speaker", video, audio, ("a",), span) for span in spans]
    features = extract_audio_features(utterances, cache, Workers())
    outcomes = dict(features.skip_reasons)
    for id_, start_time in features.start_times.items():
        energy = features.load_vectors(id_)[:, 0]
        outcomes[id_] = start_time + np.argmax(energy > energy.max() / 2) / 100
    return [outcomes[utterance.id] for utterance in utterances]


@pytest.mark.parametrize(
    ("frame_indices", "audio_spans", "expected"),
    [
        (range(25, 75), [(0, 3)], 1.5),
        (range(50), [(0.6, 2)], 1.5),
        (range(50), [(0.6, 2.6)], 1.5),
        (range(50), [(0, 0.5), (1, 2)], 1.5),
        (range(50), [(0, 0.2), (1.4, 2)], "covers 0.8 s, less than 60%"),
        (range(75), [(0, 2)], "2.00 s, which is shorter than its video's 3.00 s"),
        (range(50), [(0, 3)], "3.00 s, which is longer than its video's 2.00 s"),
    ],
)
def test_embedded_audio_is_placed_by_its_timestamps(
    cache, tmp_path, frame_indices, audio_spans, expected
):
    video = write_recording(tmp_path / "a.mkv", frame_indices, audio_spans, tone_time=1.5)
    (outcome,) = locate_tones(cache, video, video)
    assert expected in outcome if isinstance(expected, str) else abs(outcome - expected) < 0.021


@pytest.mark.parametrize(
    ("duration", "span", "expected"),
    [
        (4, None, 1.5),  # As long as the file.
        (2.95, None, 2.5),  # As long as the video stream, which starts at 1 s.
        (4, Span(1.2, 3.2), 1.5),
        (2, Span(1.2, 3.2), 2.7),  # As long as the span.
        (2.7, None, "a.wav: its audio lasts 2.70 s, which is shorter"),
        (5, None, "a.wav: its audio lasts 5.00 s, which is longer"),
    ],
)
def test_separate_audio_is_placed_by_its_duration(cache, tmp_path, duration, span, expected):
    video = write_recording(tmp_path / "a.mkv", range(25, 100), [(0, 4)])
    (outcome,) = locate_tones(cache, video, write_tone(tmp_path / "a.wav", duration, 1.5), [span])
    assert expected in outcome if isinstance(expected, str) else abs(outcome - expected) < 0.021


def test_audio_of_a_recording_is_decoded_once(cache, tmp_path, monkeypatch):
    video = write_recording(tmp_path / "a.mkv", range(100), [(0, 4)], tone_time=2.5)
    opened_paths, open_media = [], audio_module.open_media
    monkeypatch.setattr(audio_module, "_MAX_BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(
        audio_module, "open_media", lambda path: opened_paths.append(path) or open_media(path)
    )
    *times, skip_reason = locate_tones(cache, video, video, [Span(2, 4), Span(1, 3), Span(7, 9)])
    assert times == pytest.approx([2.5, 2.5], abs=0.021)
    assert "from 7.00 to 9.00 s" in skip_reason
    assert opened_paths == [video]
