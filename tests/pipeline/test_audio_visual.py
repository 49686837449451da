"""Runs and sweeps with the feature set `mfcc`, on supplied visual vectors."""

import shutil

import numpy as np
import pytest

import vsr_htk
from support.audible_corpus import SAMPLE_RATE, AudibleCorpus, write_wav
from vsr_htk.features import noise
from vsr_htk.pipeline import audio_stages
from vsr_htk.storage.model_file import read_model_file
from vsr_htk.utils.errors import VsrError

SETTINGS = {
    "features.sets": "files+mfcc",
    "features.rate": 50,
    "features.mfcc.orders": [0],
    "noise.tuning_snrs": [],
    "noise.talkers": 2,
    "hmm.contexts": "none",
    "hmm.mixtures": 1,
    "hmm.realign": False,
    "decode.audio_weight": [0, 0.5, 1],
    "decode.phones.grammar": "none",
}
LDA_SETTINGS = {
    "features.mfcc.lda_dimension": 8,
    "timed_labels": {"source": "audio", "audio_mixtures": 1},
}


@pytest.fixture
def corpus(tmp_path, empty_pages, monkeypatch):
    monkeypatch.setattr(noise, "_BABBLE_SECONDS", 3)
    corpus = AudibleCorpus.create_standard(tmp_path)
    corpus.sets = {name: ids[: 16 if name == "train" else 4] for name, ids in corpus.sets.items()}
    return corpus


def get_accuracy(results):
    return results["scores"]["test"]["words"]["accuracy"]


def test_audio_alone_needs_no_video_and_evaluate_repeats_its_noise(corpus):
    settings = SETTINGS | {"features.sets": "mfcc", "features.learn": "tandem"}
    assert get_accuracy(corpus.train(settings).results) > 90

    trained = corpus.train(settings | {"noise.snr": -5})
    assert get_accuracy(trained.results) < 80
    assert trained.results["audio"]["streams"] == ["audio"]
    shutil.copy(trained.directory / "model.vsr", model := corpus.directory / "model.vsr")
    for id_ in corpus.sets["train"]:
        corpus.get_audio_path(id_).unlink()
    recipe, output_directory = corpus.write_recipe(), corpus.directory / "evaluation"
    evaluation = vsr_htk.evaluate(model, recipe, output_directory, {"noise.snr": -5}, jobs=1)
    assert evaluation.results["scores"]["test"] == trained.results["scores"]["test"]


def test_audio_lda_is_fitted_to_training_audio_and_stored_in_the_model(corpus):
    settings = SETTINGS | LDA_SETTINGS | {"features.sets": "mfcc"}
    trained = corpus.train(settings)
    test_id, arrays = (
        corpus.sets["test"][0],
        read_model_file(trained.directory / "model.vsr").arrays,
    )
    assert get_accuracy(trained.results) > 90
    assert arrays["audio_lda/basis"].shape == (17 * 13, 8)

    transcript = vsr_htk.Lipreader(trained.directory).transcribe(corpus.get_audio_path(test_id))
    assert transcript.text == corpus.rows[test_id]
    evaluation = vsr_htk.evaluate(
        trained.directory, corpus.write_recipe(), corpus.directory / "evaluation", jobs=1
    )
    assert evaluation.results["scores"]["test"] == trained.results["scores"]["test"]

    retrained = corpus.train(settings | {"noise.snr": -5})
    retrained_arrays = read_model_file(retrained.directory / "model.vsr").arrays
    assert np.array_equal(retrained_arrays["audio_lda/basis"], arrays["audio_lda/basis"])


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"timed_labels.source": "none"}, "needs a `timed_labels.source`"),
        ({"features.mfcc.lda_dimension": 222}, "exceeds the 221 stacked values"),
        ({"features.mfcc.lda_dimension": 221}, "must be less than the number of classes"),
    ],
)
def test_impossible_audio_lda_is_refused(corpus, overrides, cause):
    with pytest.raises(VsrError, match=cause):
        corpus.train(SETTINGS | LDA_SETTINGS | overrides)


def test_babble_has_only_other_training_utterances(corpus, monkeypatch):
    talkers_by_babble, mixtures = {}, {}
    load_babble, combine_streams = audio_stages.load_babble, audio_stages.combine_streams

    def record_babble(cache, sources, *arguments):
        samples = load_babble(cache, sources, *arguments)
        talkers_by_babble[samples.tobytes()] = {source.file.path for source in sources}
        return samples

    def record_mixtures(*arguments):
        mixtures.update(arguments[2])
        return combine_streams(*arguments)

    monkeypatch.setattr(audio_stages, "load_babble", record_babble)
    monkeypatch.setattr(audio_stages, "combine_streams", record_mixtures)
    trained = corpus.train(SETTINGS | {"noise.snr": 0, "noise.train_snrs": ["clean", 5]})

    assert len(mixtures) == 2 * 16 + 4 + 4
    assert trained.results["training"][-1]["utterances"] == 2 * 16
    train_paths = set(map(corpus.get_audio_path, corpus.sets["train"]))
    for mixture in mixtures.values():
        talkers = talkers_by_babble[mixture.noise.recording.tobytes()]
        assert talkers <= train_paths - {corpus.get_audio_path(mixture.id)}


def test_held_out_utterance_is_recognised_from_the_stream_that_it_has(corpus, engine):
    (silent_id, unseen_id, *_), train_id = corpus.sets["test"], corpus.sets["train"][0]
    duration = corpus.times[silent_id][-1].end / 10_000_000
    write_wav(corpus.get_audio_path(silent_id), np.zeros(round(duration * SAMPLE_RATE)))
    corpus.get_vector_path(unseen_id).unlink()
    corpus.get_audio_path(train_id).unlink()

    results = corpus.train(SETTINGS | {"skipping.limit": 0.2}, engine=engine).results

    assert get_accuracy(results) == 100
    assert [skip["id"] for skip in results["skipped"]] == [train_id]
    assert results["video_warnings"][silent_id].startswith("recognised from video alone")
    assert results["video_warnings"][unseen_id].startswith("recognised from audio alone")
    settings = SETTINGS | {"skipping.limit": 0.2, "decode.audio_weight": 0}
    unusable = vsr_htk.validate(corpus.write_recipe(), settings, jobs=1).unusable
    assert {id_ for id_, _ in unusable} == {train_id, unseen_id}


def test_copied_audio_is_a_leak(corpus):
    source, target = (corpus.get_audio_path(corpus.sets[name][0]) for name in ("train", "test"))
    target.write_bytes(source.read_bytes() + b"JUNK\0\0\0\0")
    with pytest.raises(VsrError, match="their audio samples are identical"):
        corpus.train(SETTINGS | {"features.sets": "mfcc"})


def test_missing_noise_file_stops_a_run_at_once(corpus):
    with pytest.raises(VsrError, match=r"noise\.kind: .*pink.* expected `white`, `babble` or"):
        corpus.train(SETTINGS | {"noise.kind": "pink"})


def test_sweep_trains_once_and_reports_the_effective_gain(corpus, cli):
    systems = "{both: {}, audio: {decode.audio_weight: 1}}"
    options = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    options += [f"--set=sweep.grid.system={systems}", "--set=noise.kind=white"]
    directory = corpus.directory / "sweep"

    result = cli(
        *("sweep", corpus.write_recipe(), *options, "--vary=noise.snr=clean,10,-10"),
        *("--out", directory, "--engine=builtin", "--jobs=1"),
    )

    assert result.status == 0, result.err
    assert "Effective gain at 10 dB, both: over 20 dB" in result.out
    assert "Error rate against SNR" in (directory / "report.html").read_text()
    runs = [vsr_htk.open_run(path.parent).results for path in directory.glob("*/results.json")]
    assert len(runs) == 6
    assert sum("20_monophones_pass1" in run["step_seconds"] for run in runs) == 1
