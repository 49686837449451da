import json

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vsr_htk
from support.audible_corpus import SAMPLE_RATE, write_wav
from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.synthetic.clips import plan_clips
from vsr_htk.htk.scoring import score
from vsr_htk.storage.results import SnrWeight
from vsr_htk.transcription.stream_selection import MIN_SNR, estimate_snr, interpolate_weight
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.video.audio import read_audio
from vsr_htk.video.decode import read_frames


@pytest.fixture(scope="module")
def run(drawn, tmp_path_factory):
    overrides = {
        "features.sets": "dct+mfcc",
        "noise": {"kind": "white", "tuning_snrs": [-15]},
        "hmm.stream_variance_floors.audio": 0.1,
        "decode": {"audio_weight": [0, 0.4, 0.8], "phones": {"grammar": "none"}},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vsr_htk.storage.run_writer.RunWriter.has_pages", lambda _: True)
        directory, cache = tmp_path_factory.mktemp("both") / "run", drawn.directory / "cache"
        vsr_htk.train(drawn.recipe, directory, overrides, engine="builtin", jobs=1, cache=cache)
    return vsr_htk.open_run(directory)


@pytest.fixture(scope="module")
def lipreader(run):
    return vsr_htk.Lipreader(run.directory)


@pytest.fixture(scope="module")
def clip(drawn, run):
    corpus = load_recipe(drawn.recipe).corpus
    test_ids = run.utterances.id[run.utterances.set == "test"]
    return next(x for x in plan_clips(corpus.synthetic, corpus.root) if x.id in test_ids)


@pytest.fixture(scope="module")
def media(clip):
    """The clip's RGB images and its samples."""
    images = np.array([frame.to_rgb() for frame in read_frames(clip.video)])
    return images, read_audio(clip.video, SAMPLE_RATE)


def write_clip(path, images, samples=None, first_frame=0):
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", rate=25, options={"qmin": "2", "qmax": "2"})
        video.codec_context.height, video.codec_context.width = images.shape[1:3]
        if samples is not None:
            audio = container.add_stream("pcm_f32le", SAMPLE_RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux([*audio.encode(frame), *audio.encode()])
        for index, image in enumerate(images, first_frame):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts = index
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def test_transcribe_has_the_vectors_of_the_run_and_names_both_streams(run, lipreader, clip, cli):
    np.testing.assert_allclose(
        lipreader.extract_features(clip.video), run.read_features(clip.id), atol=1e-4
    )
    result = cli("transcribe", run.directory, clip.video, "--format", "json")
    transcript = json.loads(result.out)
    assert transcript["text"].split() == run.read_reference(clip.id).tolist()
    assert transcript["streams"] == ["video", "audio"]
    assert transcript["snr"] > 25
    assert "video and audio, estimated SNR" in result.err
    assert lipreader.align(clip.video, transcript["text"]).streams == ("video", "audio")
    assert len(run.read_alignment(clip.id, "words")) == len(transcript["words"])


def test_noise_lowers_the_estimated_snr_and_the_audio_weight(lipreader, clip, media, tmp_path):
    images, samples = media
    noise = np.random.default_rng(0).normal(0, samples[np.abs(samples) > 0.02].std(), len(samples))
    noisy = lipreader.transcribe(write_clip(tmp_path / "noisy.mkv", images, samples + noise))
    assert noisy.snr == pytest.approx(0, abs=2)
    assert noisy.audio_weight < lipreader.transcribe(clip.video).audio_weight


def test_audio_follows_a_video_that_starts_late(lipreader, clip, media, tmp_path):
    images, samples = media
    path = write_clip(tmp_path / "late.mkv", images, np.r_[np.zeros(SAMPLE_RATE), samples], 25)
    expected = lipreader.extract_features(clip.video)[:, -39:]
    np.testing.assert_allclose(lipreader.extract_features(path)[:, -39:], expected, atol=1e-3)


@pytest.mark.parametrize("audio", ["absent", "silent"])
def test_lips_alone_are_used_without_audio(run, lipreader, media, tmp_path, audio):
    images, samples = media
    path = write_clip(tmp_path / "clip.mkv", images, 0 * samples if audio == "silent" else None)
    transcript = lipreader.transcribe(path)
    assert (transcript.streams, transcript.snr, transcript.audio_weight) == (("video",), None, 0)
    assert transcript.warnings[0].startswith("the audio is not used")
    assert transcript.text == vsr_htk.Lipreader(run.directory, stream="video").transcribe(path).text
    assert transcript.tokens


@pytest.mark.parametrize("video", ["absent", "blank", "still"])
def test_audio_alone_is_used_without_a_moving_mouth(run, lipreader, clip, media, tmp_path, video):
    images, samples = media
    if video == "absent":
        path = write_wav(tmp_path / "clip.wav", samples)
    else:
        images = np.broadcast_to(images[0] * (video == "still"), images.shape).copy()
        path = write_clip(tmp_path / "clip.mkv", images[:, ::2, ::2].copy(), samples)
    transcript = lipreader.transcribe(path)
    assert transcript.streams == ("audio",)
    assert transcript.warnings[0].startswith("the video is not used")
    assert transcript.text.split() == run.read_reference(clip.id).tolist()


def test_long_recording_uses_audio_where_the_face_is_missing(run, lipreader, clip, media, tmp_path):
    images, samples = media
    path = write_clip(tmp_path / "long.mkv", np.vstack([images, 0 * images]), np.tile(samples, 2))
    reference, hypothesis = 2 * run.read_reference(clip.id).tolist(), lipreader.transcribe(path)
    assert score({"": reference}, {"": hypothesis.text.split()}).counts.accuracy == 100


def test_file_without_either_stream_names_both_causes(lipreader, drawn, tmp_path):
    with pytest.raises(InputError, match=r"no video.*silent"):
        lipreader.transcribe(write_wav(tmp_path / "silent.wav", np.zeros(SAMPLE_RATE)))
    with pytest.raises(UsageError, match="the model has only video"):
        vsr_htk.Lipreader(drawn.directory, stream="audio")


@given(st.floats(-15, 50), st.floats(-20, 20), st.integers(0, 30))
def test_snr_estimate_is_exact_in_stationary_noise_at_any_level(snr, level, onset):
    is_speech = (np.arange(200) >= 30 + onset) & (np.arange(200) < 150)
    log_energies = level + np.log(1 + is_speech * 10 ** (snr / 10))
    assert estimate_snr(log_energies, is_speech, 0.01) == pytest.approx(snr, abs=0.01)


def test_weights_are_interpolated_and_vanish_without_audible_speech():
    rows = [SnrWeight(snr="clean", audio_weight=0.8), SnrWeight(snr=0, audio_weight=0.2)]
    weights = [interpolate_weight(rows, 0.5, snr) for snr in (MIN_SNR, 0, 15, 60)]
    assert weights == pytest.approx([0, 0.2, 0.5, 0.8])
    assert interpolate_weight([], 0.5, 10) == 0.5
