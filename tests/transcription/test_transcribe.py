import json
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from support.videos import write_video
from vsr_htk import Lipreader
from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.synthetic.clips import plan_clips
from vsr_htk.features.inputs import mouth_track
from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.network import Arc, Network
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.htk.scoring import score
from vsr_htk.lang.silence import SIL, SILENCES
from vsr_htk.lang.textgrid import derive_word_labels
from vsr_htk.storage.model_file import read_model_file
from vsr_htk.transcription import competitors, streaming_aligner, word_search
from vsr_htk.transcription.posteriors import WordPosteriors
from vsr_htk.transcription.task_models import TaskModels
from vsr_htk.utils.errors import InputError
from vsr_htk.video.decode import read_frames


@pytest.fixture(scope="module")
def model_path(drawn):
    return drawn.directory / "model.vsr"


@pytest.fixture(scope="module")
def lipreader(model_path):
    return Lipreader(model_path)


@pytest.fixture(scope="module")
def clips(drawn):
    """The synthetic clips of the run's corpus, by id."""
    corpus = load_recipe(drawn.recipe).corpus
    return {clip.id: clip for clip in plan_clips(corpus.synthetic, corpus.root)}


@pytest.fixture(scope="module")
def vectors(lipreader, clips):
    """The feature vectors of the first clips, by id."""
    return {id_: lipreader.extract_features(clips[id_].video) for id_ in list(clips)[:6]}


def read_images(clips):
    return [frame.to_rgb() for clip in clips for frame in read_frames(clip.video)]


@pytest.mark.parametrize("task", ["words", "phones"])
def test_transcribe_reproduces_hypotheses_of_run(model_path, lipreader, clips, task):
    lines = (model_path.parent / f"hypotheses/test.{task}.txt").read_text().splitlines()
    assert lines
    for id_, _, hypothesis in (line.partition(" ") for line in lines):
        assert lipreader.transcribe(clips[id_].video, phones=task == "phones").text == hypothesis


def test_align_recovers_word_start_times(lipreader, clips):
    clip = clips["drawn1/001"]
    transcript = lipreader.align(clip.video, " ".join(clip.generate_words()).upper() + ".")
    assert [token.text for token in transcript.tiers["words"]] == list(clip.generate_words())
    errors = [
        abs(token.start - label.start / HTK_TIME_UNITS_PER_SECOND)
        for token, label in zip(
            transcript.tokens, derive_word_labels(clip.generate_labels()), strict=True
        )
    ]
    assert np.median(errors) < 0.1
    assert len(transcript.tiers["phones"]) == len(clip.generate_labels()) - 2


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("measure", r"was not trained on /.*zh.*/, which 'measure' needs"),
        ("...", r"the transcript '\.\.\.' has no words"),
        ("bee " * 100, r"is too short: \d+ frames are too few for the 100 words"),
    ],
    ids=["untrained_phoneme", "no_words", "too_many_words"],
)
def test_align_rejects_unusable_transcript(lipreader, clips, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        lipreader.align(clips["drawn1/001"].video, text)


def test_transcribe_rejects_input_too_short_for_grammar(lipreader, vectors):
    with pytest.raises(InputError, match=r"short: is too short: .* 10 frames"):
        lipreader.transcribe_vectors(vectors["drawn1/001"][:10], "short")


def test_long_video_has_words_only_where_mouth_is_active(lipreader, clips, monkeypatch):
    monkeypatch.setattr(mouth_track, "_SEGMENT_SECONDS", 8.0)
    speaker_clips = [clip for clip in clips.values() if clip.speaker == "drawn1"][:8]
    before, after = read_images(speaker_clips[:4]), read_images(speaker_clips[4:])
    images = [*before, *[before[-1]] * 125, *[np.zeros_like(before[0])] * 50, *after]
    reference = [word for clip in speaker_clips for word in clip.generate_words()]
    transcript = lipreader.transcribe(iter(images), frame_rate=25)
    assert len(transcript.tokens) == len(reference)
    # Chance accuracy is 8%.
    assert score({"": reference}, {"": transcript.text.split()}).counts.accuracy > 55
    alignment = lipreader.align(images, " ".join(reference), frame_rate=25)
    pause_start, pause_end = len(before) / 25, (len(images) - len(after)) / 25
    for result in (transcript, alignment):
        assert sum(token.end < pause_start for token in result) == len(reference) / 2
        assert sum(token.start > pause_end for token in result) == len(reference) / 2
        assert all(first.end <= second.start for first, second in pairwise(result))
        assert any("hidden or motionless" in warning for warning in result.warnings)


@pytest.mark.parametrize("expected_cause", ["never moves", "not seen for"])
def test_clip_without_mouth_has_no_words(model_path, clips, cli, tmp_path, expected_cause):
    images = read_images([clips["drawn1/001"]])
    if expected_cause == "never moves":
        images = [images[0]] * len(images)
    else:
        images[10:] = [np.zeros_like(images[0])] * (len(images) - 10)
    write_video(tmp_path / "clip.mp4", images)
    for options in ((), ("--align", "pah bay")):
        result = cli("transcribe", model_path, tmp_path / "clip.mp4", "--format", "json", *options)
        output = json.loads(result.out)
        assert output["words"] == []
        assert expected_cause in output["warnings"][0] and expected_cause in result.err


def test_frames_in_memory_match_video_file(lipreader, clips):
    clip = clips["drawn1/001"]
    expected, images = lipreader.transcribe(clip.video), np.array(read_images([clip]))
    transcript = lipreader.transcribe(images, frame_rate=25)
    assert (transcript.text, transcript.duration) == (expected.text, expected.duration)
    grey_images = (frame.to_grey() for frame in read_frames(clip.video))
    grey_vectors = lipreader.extract_features(grey_images, frame_rate=25)
    assert np.corrcoef(grey_vectors.flat, lipreader.extract_features(clip.video).flat)[0, 1] > 0.95


def test_times_follow_start_of_video_stream(lipreader, clips, monkeypatch):
    video = clips["drawn1/001"].video
    original = lipreader.transcribe(video)
    frames = [replace(frame, time=frame.time + 1.5) for frame in read_frames(video)]
    monkeypatch.setattr("vsr_htk.video.decode.read_frames", lambda *arguments: frames)
    shifted = lipreader.transcribe(video)
    assert shifted.duration == pytest.approx(original.duration + 1.5)
    assert [t.start for t in shifted] == pytest.approx([t.start + 1.5 for t in original])


def test_windowed_alignment_matches_exact_search(lipreader, clips, vectors, monkeypatch):
    blocks = list(vectors.values())
    blocks.insert(3, blocks[0][np.arange(1500) % 5])  # Silence that is longer than a window.
    text = " ".join(word for id_ in vectors for word in clips[id_].generate_words())
    exact = lipreader.align_vectors(np.vstack(blocks), text, "exact")
    assert exact.duration < streaming_aligner.WINDOW_SECONDS
    monkeypatch.setattr(streaming_aligner, "WINDOW_SECONDS", 7.0)
    monkeypatch.setattr(streaming_aligner, "LOOKAHEAD_SECONDS", 4.0)
    windowed = lipreader.align_vectors(np.vstack(blocks), text, "windowed")
    assert (windowed.text, windowed.warnings) == (text, ())
    assert [t.start for t in windowed] == pytest.approx([t.start for t in exact], abs=0.07)
    with pytest.raises(InputError, match=r"does not fit the transcript: \d+ of its"):
        lipreader.align_vectors(np.vstack(blocks), f"{text} " * 40, "windowed")


def test_wrong_transcript_is_reported_with_low_confidence(lipreader, clips, vectors):
    words = clips["drawn1/001"].generate_words()
    right, wrong = (
        lipreader.align_vectors(vectors["drawn1/001"], " ".join(text), "clip")
        for text in (words, words[1:] + words[:1:-1])
    )
    assert not right.warnings and "does not fit" in wrong.warnings[0]
    assert np.mean([t.confidence for t in wrong]) < np.mean([t.confidence for t in right]) - 0.2


def test_confidence_ranks_right_words_above_wrong_words(lipreader, clips, vectors, monkeypatch):
    def measure_confidences(reader):
        rng, confidences = np.random.default_rng(0), {True: [], False: []}
        for id_, clean in vectors.items():
            noisy = clean + rng.normal(0, clean.std(axis=0) / 2, clean.shape)
            transcript = reader.transcribe_vectors(noisy, id_)
            for token, word in zip(transcript, clips[id_].generate_words(), strict=True):
                confidences[token.text == word].append(token.confidence)
        return np.array(confidences[True]), np.array(confidences[False])

    right, wrong = measure_confidences(lipreader)
    assert np.mean(right[:, None] > wrong) > 0.6
    # A large network is restricted to the competitors of each hypothesis.
    monkeypatch.setattr(word_search, "MAX_WORD_COUNT", 1)
    monkeypatch.setattr(competitors, "MAX_WORD_COUNT", 1)
    right, wrong = measure_confidences(Lipreader(lipreader.path))
    assert np.mean(right[:, None] > wrong) > 0.6


def test_posteriors_equal_priors_for_words_that_look_alike(model_path, vectors):
    models = TaskModels(read_model_file(model_path), "phones", 0.02)
    units = tuple(sorted(models.unit_symbols - SILENCES)[:2])
    dictionary = [Pronunciation(word, word, units) for word in ("a", "b")]
    dictionary.append(Pronunciation("silence", "", (SIL,)))
    arcs = (Arc(0, 1, np.log(0.2)), Arc(0, 2, np.log(0.8)), Arc(1, 3), Arc(2, 3))
    network = Network(("silence", "a", "b", "silence"), arcs)
    posteriors = WordPosteriors(models.build_recogniser(dictionary), network, 0.0)
    log_likelihoods = models.score_states(vectors["drawn1/001"]) / 20
    ends = posteriors.compute_end_posteriors(log_likelihoods, {"a", "b"})
    assert [ends["a"].sum(), ends["b"].sum()] == pytest.approx([0.2, 0.8], rel=1e-4)


def test_transcribe_keeps_inputs_and_user_files(model_path, clips, cli, tmp_path):
    video = clips["drawn1/001"].video
    text_path, srt_path = (tmp_path / f"{video.stem}{suffix}" for suffix in (".txt", ".srt"))
    for path, options in (
        (text_path, ("--align-file", text_path)),
        (srt_path, ("--format", "srt")),
    ):
        path.write_text("pah bay")
        result = cli("transcribe", model_path, video, *options, "--out", tmp_path)
        assert result.status == 2 and path.name in result.err
        assert path.read_text() == "pah bay"


def test_transcribe_continues_after_unreadable_video(model_path, clips, cli, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    videos = [clips["drawn1/001"].video, tmp_path / "bad.mp4", clips["drawn2/001"].video]
    options = ("--format", "srt", "--out", tmp_path / "out", "--jobs", 1)
    result = cli("transcribe", model_path.parent, *videos, *options)
    assert result.status == 1 and "bad.mp4" in result.err
    subtitles = [path.read_text() for path in (tmp_path / "out").glob("*.srt")]
    assert len(subtitles) == 2
    for text in subtitles:
        assert re.match(r"1\n00:00:00,\d{3} --> 00:00:0\d,\d{3}\n\w+ ", text)


def test_json_and_textgrid_outputs_contain_tokens(model_path, lipreader, clips, cli):
    video = clips["drawn1/002"].video
    tokens = lipreader.transcribe(video).tokens
    json_output = json.loads(cli("transcribe", model_path, video, "--format", "json").out)
    assert [tuple(word.values()) for word in json_output["words"]] == tokens
    textgrid = cli("transcribe", model_path, video, "--format", "TextGrid").out
    assert re.findall(r'text = "(\w+)"', textgrid) == [token.text for token in tokens]


def test_align_file_option_aligns_its_text(model_path, lipreader, clips, cli, tmp_path):
    video, text = clips["drawn1/002"].video, "pah bay tee"
    (tmp_path / "text.txt").write_text(text)
    result = cli("transcribe", model_path, video, "--align-file", tmp_path / "text.txt")
    assert result.out == lipreader.align(video, text).to_text()
