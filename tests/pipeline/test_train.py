import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from support.toy_corpus import compute_phoneme_mean
from vsr_htk import train
from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.models import read_models
from vsr_htk.htk.results import parse_results
from vsr_htk.utils.errors import InputError, UsageError, VsrError

MONOPHONES = {"hmm.contexts": "none", "hmm.mixtures": 1}


def get_first_embedded_likelihood(result):
    passes = {each["step"]: each["log_likelihood"] for each in result.results["training"]}
    return passes["20_monophones_pass1"]


def get_scores_and_model_hash(result):
    return result.results["scores"], result.results["checksums"]["models"]


def test_a_run_directory_holds_what_outside_scripts_rely_on(toy, engine):
    run = toy.train(engine=engine).directory
    results = json.loads((run / "results.json").read_text())
    assert results["engine"] == engine
    assert results["utterances"]["train"] == {"given": 42, "used": 42}
    assert set(results["seconds"]) == {"features", "hmm", "total"}
    for subset in ("dev", "test"):
        for task, count in (("words", 27), ("phones", 54)):
            scores = results["scores"][subset][task]
            assert scores["N"] == count and scores["accuracy"] > 90
            assert len((run / f"hypotheses/{subset}.{task}.txt").read_text().splitlines()) == 9
    likelihoods = [each["log_likelihood"] for each in results["training"]]
    assert likelihoods[-1] > likelihoods[2] > likelihoods[0]


def test_jobs_do_not_change_results(toy, engine):
    one, two = (toy.train(out=f"jobs{n}", engine=engine, jobs=n) for n in (1, 2))
    assert get_scores_and_model_hash(one) == get_scores_and_model_hash(two)
    assert (one.directory / "model.vsr").read_bytes() == (two.directory / "model.vsr").read_bytes()


def test_run_sh_replays_to_the_same_scores_with_only_htk_and_a_shell(toy, htk_bin, engine):
    result = toy.train(engine=engine)
    copy = shutil.copytree(result.directory / "htk", toy.directory / "a copy")
    for step in json.loads((copy / "plan.json").read_text())["steps"]:
        for file in (copy / step["name"]).iterdir():
            if f"{step['name']}/{file.name}" not in step["files"]:
                file.unlink()
    environment = {"HTK_BIN": str(htk_bin), "PATH": os.defpath}
    subprocess.run(["sh", copy / "run.sh"], env=environment, check=True, capture_output=True)
    for task, scores in result.results["scores"]["test"].items():
        replayed = parse_results((copy / f"95_score_test_{task}/HResults.log").read_text())
        assert replayed.counts.to_dict() == scores


def test_an_unchanged_rerun_changes_nothing(toy):
    run = toy.train().directory
    kept = [run / "results.json", run / "report.html", *run.glob("htk/*/*")]
    before = [file.stat().st_mtime_ns for file in kept]
    toy.train()
    assert [file.stat().st_mtime_ns for file in kept] == before


def test_a_changed_setting_redoes_only_what_depends_on_it(toy):
    toy.train({"hmm.mixtures": 4})
    changed = toy.train({"hmm.mixtures": 4, "decode.phones.penalty": -11})
    redone = set(changed.results["step_seconds"])
    assert {"85_dev_phones_mix04_p-11", "90_test_phones"} <= redone
    assert all("phones" in step for step in redone)
    assert not (changed.directory / "htk/85_dev_phones_mix04_p-10").exists()
    assert min(toy.train({"hmm.mixtures": 8}).results["step_seconds"]) == "70_mix08"


def test_changed_data_is_noticed_by_its_content(toy):
    before = toy.train(MONOPHONES)
    first, second = toy.sets["train"][:2]
    shutil.copyfile(toy.get_vector_path(first), toy.get_vector_path(second))
    assert get_scores_and_model_hash(toy.train(MONOPHONES)) == get_scores_and_model_hash(
        toy.train(MONOPHONES, out="fresh")
    )
    assert get_scores_and_model_hash(toy.train(MONOPHONES)) != get_scores_and_model_hash(before)


def test_damaged_cache_entries_and_outputs_are_redone(toy):
    before = toy.train()
    damaged = [
        *before.directory.glob("cache/*/*.npz"),
        *before.directory.glob("htk/data/speaker1*"),
        before.directory / "htk/60_tie/hmmdefs",
        before.directory / "htk/40_realign/done.json",
    ]
    for file in damaged:
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    after = toy.train()
    assert get_scores_and_model_hash(after) == get_scores_and_model_hash(before)
    assert set(after.results["step_seconds"]) == {"40_realign", "60_tie"}


def test_a_moved_run_resumes_from_its_own_recipe(toy):
    before = toy.train()
    moved = before.directory.rename(toy.directory / "moved here")
    assert train(moved, moved, engine="builtin", jobs=1).results == before.results


def test_runs_that_share_a_cache_share_their_training(toy):
    first = toy.train(cache=toy.directory / "cache")
    second = toy.train({"decode.phones.penalty": 0}, out="other", cache=toy.directory / "cache")
    assert second.results["checksums"]["models"] == first.results["checksums"]["models"]
    assert min(second.results["step_seconds"]).startswith("85_")


def test_a_directory_that_is_not_a_run_is_not_modified(toy):
    (toy.directory / "thesis").mkdir()
    (toy.directory / "thesis/results.json").write_text("mine")
    with pytest.raises(UsageError, match="left as it is"):
        toy.train(out="thesis")
    assert [file.read_text() for file in (toy.directory / "thesis").iterdir()] == ["mine"]


def test_a_rerun_with_bad_input_keeps_the_earlier_results(toy):
    run = toy.train(MONOPHONES).directory
    before = [(run / name).read_bytes() for name in ("results.json", "recipe.yaml", "model.vsr")]
    with pytest.raises(VsrError):
        toy.train({"features.files.root": "nowhere"})
    assert [(run / n).read_bytes() for n in ("results.json", "recipe.yaml", "model.vsr")] == before


def test_penalty_and_mixtures_are_chosen_on_dev(toy):
    overrides = {"decode.mixtures": "best", "decode.phones.penalty": [500, -10, -1000]}
    result = toy.train(overrides)
    assert result.results["chosen"]["phones"]["penalty"] == -10
    assert len([row for row in result.results["tuning"] if row["task"] == "phones"]) == 6
    assert len(list(result.directory.glob("htk/90_*"))) == 2


def test_without_a_dev_set_the_first_penalty_is_taken_and_noted(toy):
    results = toy.train(MONOPHONES | {"split.dev": 0, "decode.phones.penalty": [-5, 0]}).results
    assert results["chosen"]["phones"]["penalty"] == -5
    assert "dev" not in results["scores"] and "no dev set" in results["notes"][0]


def test_visemes_with_ergodic_silence_and_mixtures_per_class(toy, engine):
    toy.lexicon["he"] = ["hh iy"]
    toy.add("has/hh", "he far", "test", phonemes="iy f aa")
    overrides = {
        "hmm": {"units": "jeffers", "states": 4, "silence": "ergodic", "short_pause": False},
        "hmm.contexts": "none",
        "hmm.mixtures": 4,
        "decode.mixtures": "best-per-class",
        "decode.phones.score_silence": True,
    }
    run = toy.train(overrides, engine=engine).directory
    assert "has/hh sil I A I sil\n" in (run / "references/test.phones.txt").read_text()
    models = read_models(run / "htk/86_per_class/hmmdefs").models
    assert (models["sil"].transitions.matrix[1:5, 1:5].sum(axis=0) > 0).all()
    assert (run / "htk/30_silence/silence.hed").read_text().count("AT ") == 9
    for line in (run / "htk/86_per_class/mixtures.txt").read_text().splitlines():
        unit, count = line.split()
        assert [len(state.weights) for state in models[unit].states] == [int(count)] * 4


def test_a_bigram_knows_only_the_training_labels(toy, engine):
    toy.lexicon["eat"] = ["iy t"]
    toy.add("only/test", "eat eat", "test")
    bigrams = {"decode.words.grammar": "bigram", "decode.phones.grammar": "bigram"}
    result = toy.train(bigrams, engine=engine)
    assert "W=eat" not in (result.directory / "htk/80_words_search/network").read_text()
    assert result.results["scores"]["dev"]["phones"]["accuracy"] > 90
    assert result.results["scores"]["dev"]["words"]["accuracy"] > 90


def test_with_no_grammar_a_small_vocabulary_is_recognised_in_a_loop(toy, monkeypatch):
    automatic = {"decode.words.grammar": "auto"}
    assert toy.train(automatic).results["scores"]["test"]["words"]["accuracy"] > 90
    monkeypatch.setattr("vsr_htk.plan.decoding.MAX_LOOP_VOCABULARY", 5)
    results = toy.train(automatic, out="large").results
    assert "words" not in results["scores"]["test"] and "vocabulary" in results["notes"][0]


def test_a_grammar_written_for_htk_gives_the_same_words(toy):
    text = "$w = BEE | Me | far | to | moo | tea;\r\n( SENT-START < $w [sil] > SENT-END )\r\n"
    (toy.directory / "htk.grammar").write_text(text)
    htk_style = toy.train(
        MONOPHONES | {"decode.words.grammar": toy.directory / "htk.grammar"}, out="b"
    )
    assert htk_style.results["scores"] == toy.train(MONOPHONES).results["scores"]


def write_timed_labels(toy, rename=str):
    entries = {id_: [x._replace(name=rename(x.name)) for x in xs] for id_, xs in toy.times.items()}
    (toy.directory / "times.mlf").write_text(format_mlf(entries))
    return {"timed_labels.source": toy.directory / "times.mlf"}


def test_speech_start_keeps_long_silences_out_of_the_first_and_last_phonemes(toy):
    rng, silence_frames = np.random.default_rng(0), 60
    for id_ in toy.rows:
        vectors = np.load(toy.get_vector_path(id_))
        rest = rng.normal(compute_phoneme_mean("sil"), 0.2, (2, silence_frames, vectors.shape[1]))
        np.save(toy.get_vector_path(id_), np.vstack([rest[0], vectors, rest[1]]))
    speech = toy.train(MONOPHONES, out="speech")
    flat = toy.train(MONOPHONES | {"hmm.start": "flat"}, out="flat")
    assert get_first_embedded_likelihood(speech) > get_first_embedded_likelihood(flat) + 2
    assert speech.results["scores"]["test"]["words"]["accuracy"] == 100


def test_timed_labels_start_the_models_better_than_a_flat_start(toy, engine):
    del toy.times[toy.sets["train"][0]]
    timed = toy.train(MONOPHONES | write_timed_labels(toy, str.upper), engine=engine)
    flat = toy.train(MONOPHONES | {"hmm.start": "flat"}, out="flat", engine=engine)
    assert get_first_embedded_likelihood(timed) > get_first_embedded_likelihood(flat) + 2
    assert toy.sets["train"][0] in timed.results["notes"][0]
    assert timed.results["skipped"] == []


def test_timed_labels_of_another_phone_set_are_refused(toy):
    with pytest.raises(InputError, match=r"times\.mlf: many of its labels are not phonemes"):
        toy.train(write_timed_labels(toy, lambda name: f"x{name}"))
