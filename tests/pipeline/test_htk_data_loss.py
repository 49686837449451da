"""HTK can lose data and still exit with 0. Each way that it does so is handled by default."""

import re
import subprocess

import numpy as np
import pytest

from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.htk.parameters import read_parameters
from vsr_htk.storage.plan_file import read_plan
from vsr_htk.utils.errors import VsrError

MONOPHONES = {"hmm.contexts": "none", "hmm.mixtures": 1}


def read_transcripts(path):
    rows = (line.split(" ") for line in path.read_text(encoding="utf-8").splitlines())
    return {id_: tokens for id_, *tokens in rows}


def test_no_command_prunes(toy):
    steps = read_plan(toy.train().directory / "htk")
    searches = [argv for s in steps for argv, _ in s.commands if argv[0] in ("HERest", "HVite")]
    assert len(searches) > 30
    assert not any("-t" in argv for argv in searches)


def test_an_utterance_far_from_its_models_is_still_trained_on(toy, engine):
    toy.add("odd/one", "bee me far", "train", phonemes="t uw t uw t uw")
    results = toy.train(engine=engine).results
    assert results["skipped"] == []
    passes = [each for each in results["training"] if not each["step"].startswith("15_timed")]
    assert {each["utterances"] for each in passes} == {len(toy.sets["train"])}


def test_a_test_utterance_with_no_hypothesis_counts_as_deletions(toy, engine):
    toy.add("brief/one", "bee me far", "test", frames=4)
    result = toy.train(engine=engine)
    words = result.results["scores"]["test"]["words"]
    assert (words["N"], words["D"]) == (3 * len(toy.sets["test"]), 3)
    assert {"id": "brief/one", "set": "test", "task": "words"} in result.results["no_hypothesis"]
    assert read_transcripts(result.directory / "hypotheses/test.words.txt")["brief/one"] == []
    log = (result.directory / "htk/95_score_test_words/HResults.log").read_text()
    assert f"N={words['N']}]" in log


def test_an_unreadable_test_utterance_is_reported_and_counts_as_deletions(toy):
    unreadable_id = toy.sets["test"][0]
    toy.get_vector_path(unreadable_id).write_bytes(b"not an array")
    results = toy.train(MONOPHONES).results
    assert [(skip["id"], skip["stage"]) for skip in results["skipped"]] == [
        (unreadable_id, "features")
    ]
    assert results["utterances"]["test"] == {"given": 9, "used": 8}
    assert results["scores"]["test"]["words"]["N"] == 27


def test_an_utterance_with_fewer_frames_than_states_is_skipped_with_its_reason(toy, engine):
    toy.add("fast/short", "bee me far", "train", frames=23)
    toy.add("fast/enough", "bee me far", "train", frames=24)
    results = toy.train(MONOPHONES, engine=engine).results
    (skip,) = results["skipped"]
    assert skip["id"] == "fast/short"
    assert "23 frames" in skip["reason"] and "need 24" in skip["reason"]


def test_skipping_over_five_percent_stops_the_run(toy):
    for number in range(4):
        toy.add(f"fast/{number}", "bee me far", "train", frames=10)
    with pytest.raises(VsrError, match=r"(?s)4 of 64 .*limit of 5%.*fast/3"):
        toy.train()
    results = toy.train(MONOPHONES | {"skipping.limit_counts_short": False}).results
    assert len(results["skipped"]) == 4


def test_a_word_missing_from_the_dictionary_skips_only_its_utterance(toy):
    toy.add("new/word", "bee zork", "train", phonemes="b iy t uw")
    (skip,) = toy.train(MONOPHONES).results["skipped"]
    assert (skip["id"], skip["stage"]) == ("new/word", "lexicon")
    assert "zork" in skip["reason"]


@pytest.mark.parametrize("contexts", ["cross-word", "word-internal"])
def test_phonemes_that_vanish_or_were_never_seen_do_not_stop_tying(toy, engine, contexts):
    toy.lexicon |= {"far": ["f aa", "hh f aa r"], "shoe": ["sh uw"], "a": ["ey"]}
    toy.grammar_words += ["shoe", "a"]
    toy.add("new/phoneme", "shoe bee", "test")
    result = toy.train({"hmm.contexts": contexts}, engine=engine)
    assert result.results["scores"]["test"]["words"]["accuracy"] > 85
    assert "sh" in read_transcripts(result.directory / "references/test.phones.txt")["new/phoneme"]
    assert any("ey, hh, r, sh" in note for note in result.results["notes"])
    assert "nan" not in (result.directory / "htk/70_mix02_pass2/hmmdefs").read_text()


def test_realignment_chooses_the_pronunciation_that_matches_the_features(toy, engine):
    toy.lexicon["to"] = ["t uw", "t aa"]
    toy.add("other/to", "bee to", "train", phonemes="b iy t aa")
    labels = (
        toy.train(MONOPHONES, engine=engine).directory / "htk/41_realigned/labels.mlf"
    ).read_text()
    assert '"*/other_to.lab"\nsil\nb\niy\nsp\nt\naa\nsp\nsil\n.' in labels


def test_a_model_with_one_example_is_trained_and_reported(toy, engine):
    toy.lexicon["shoe"] = ["sh uw"]
    toy.add("rare/one", "bee shoe me", "train")
    result = toy.train(MONOPHONES, engine=engine)
    assert "-2331" not in (result.directory / "htk/20_monophones_pass1/HERest.log").read_text()
    assert "Trained on under 3 examples: sh." in result.results["notes"]


def test_any_text_in_ids_words_and_paths_stays_text(toy, engine, tmp_path):
    toy.lexicon |= {"'em": ["eh m"], "café": ["k ae f"], "4th": ["f ao th"], "a&b": ["ey b"]}
    toy.grammar_words += ["'em", "café", "4th", "a&b"]
    ids = ["=SUM(A1)/$(touch_x);`y`", "zoë/<b>.1", "ZOË/" + "long" * 50, "a_b/c", "a/b_c"]
    for id_, subset in zip(ids, ["train"] * 4 + ["test"], strict=True):
        toy.add(id_, "'em café 4th a&b", subset)
    result = toy.train(out="a run's $(folder) é", engine=engine)
    assert result.results["skipped"] == []
    hypotheses = read_transcripts(result.directory / "hypotheses/test.words.txt")
    assert hypotheses["a/b_c"] == ["'em", "café", "4th", "a&b"]
    assert "'=SUM(A1)" in (result.directory / "utterances.csv").read_text(encoding="utf-8")
    work_directory = result.directory / "htk"
    assert all(re.fullmatch(r"[\w.-]{1,70}", p.name, re.ASCII) for p in work_directory.rglob("*"))
    assert (work_directory / "run.sh").read_text().isascii()


def test_the_tee_model_is_never_first_last_or_doubled(toy):
    toy.add("one/word", "bee", "train")
    for labels in toy.train().directory.glob("htk/*/labels.mlf"):
        assert not re.search(r'"\nsp\n|\nsp\n\.|\nsp\nsp\n', labels.read_text())


def test_model_times_are_never_asked_for_across_the_tee_model(toy, engine):
    overrides = {"features.learn": "lda", "features.lda.dimension": 5}
    result = toy.train(overrides | {"bootstrap.contexts": "cross-word"}, engine=engine)
    assert result.results["scores"]["test"]["words"]["accuracy"] > 90
    assert " sp" not in (result.directory / "bootstrap/80_alignment/dictionary").read_text()
    assert " -m -I" not in (result.directory / "htk/run.sh").read_text()


@pytest.mark.parametrize("contexts", ["cross-word", "word-internal"])
def test_the_phoneme_loop_is_decoded_with_the_triphones(toy, engine, contexts):
    # /b/ looks like /t/ before /aa/, and /t/ like /b/ there: no monophone can tell them apart.
    toy.lexicon |= {"bar": ["b aa"], "tar": ["t aa"]}
    for number in range(24):
        subset = "test" if number < 4 else "train"
        toy.add(f"swap/{number}", "bar me tar", subset, phonemes="t aa m iy b aa")

    def decode_swapped(contexts):
        run = toy.train({"hmm.contexts": contexts}, engine=engine, out=contexts).directory
        hypotheses = read_transcripts(run / "hypotheses/test.phones.txt")
        return [" ".join(hypotheses[f"swap/{number}"]) for number in range(4)]

    assert decode_swapped(contexts) == ["b aa m iy t aa"] * 4
    assert decode_swapped("none") != ["b aa m iy t aa"] * 4


def test_an_htk_error_shows_the_cause_the_command_and_the_log(toy, htk_bin):
    work_directory = toy.train(MONOPHONES, engine="htk").directory / "htk"
    (step,) = (step for step in read_plan(work_directory) if step.name == "20_monophones_pass1")
    labels = work_directory / "00_setup/labels.mlf"
    labels.write_text(labels.read_text().replace("\nb\n", "\nunknown\n"))
    with pytest.raises(VsrError) as raised, SelectedEngine("htk") as engine:
        engine.run(step.commands[0].argv, work_directory, work_directory / step.commands[0].log)
    message = str(raised.value)
    assert "a label has no model (HTK error +7321" in message
    assert (
        step.commands[0].line in message and str(work_directory / step.commands[0].log) in message
    )


def test_a_feature_that_never_changes_stops_the_run(toy, engine):
    for id_ in toy.rows:
        vectors = np.load(toy.get_vector_path(id_))
        vectors[:, 2] = 0
        np.save(toy.get_vector_path(id_), vectors)
    with pytest.raises(VsrError, match=r"feature 3 has the same value|is a feature constant"):
        toy.train(engine=engine)


def test_hlist_reads_our_parameter_files(toy, htk_bin):
    file = toy.train(MONOPHONES).directory / "htk/data/speaker2_clip2.fea"
    listing = subprocess.run([htk_bin / "HList", "-r", file], capture_output=True, text=True)
    vectors = np.loadtxt(listing.stdout.splitlines())
    np.testing.assert_allclose(vectors, np.load(toy.get_vector_path("speaker2/clip2")), rtol=1e-5)
    np.testing.assert_allclose(vectors, read_parameters(file).vectors, rtol=1e-5)
    header = subprocess.run([htk_bin / "HList", "-h", "-z", file], capture_output=True, text=True)
    assert "USER" in header.stdout and "20000.0 us" in header.stdout
