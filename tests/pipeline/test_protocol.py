"""The settings that select what is scored and how, and what a run records about its training."""

import pytest

from vsr_htk.htk.models import read_models
from vsr_htk.storage.results import read_results
from vsr_htk.utils.errors import VsrError

MONOPHONES = {"hmm.contexts": "none", "hmm.mixtures": 1}


def read_transcripts(path):
    rows = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {id_: " ".join(tokens) for id_, *tokens in rows}


def test_resubstitution_scores_every_training_utterance_even_a_short_one(toy, cli, engine):
    toy.add("fast/short", "bee me far", "train", frames=20)
    run = toy.directory / "run"
    options = ("--set", "split.resubstitution=true", "--engine", engine, "--jobs", 1)
    result = cli("train", toy.write_recipe(), "--out", run, *options)
    assert result.status == 0 and "training data" in result.out.strip().splitlines()[0]
    results, hypotheses = read_results(run), read_transcripts(run / "hypotheses/test.phones.txt")
    assert results.resubstitution and list(hypotheses) == toy.sets["train"]
    assert hypotheses["fast/short"]
    assert [(skip.id, skip.set) for skip in results.skipped] == [("fast/short", "train")]
    assert (results.utterances["train"].used, results.utterances["test"].used) == (42, 43)
    assert results.training_data_used.utterances == pytest.approx(42 / 43)


@pytest.mark.parametrize("resubstitution", [False, True])
def test_references_are_first_pronunciations_unless_realigned(toy, engine, resubstitution):
    toy.lexicon["to"] = ["t uw", "t aa"]
    subset = "train" if resubstitution else "test"
    toy.add("other/to", "bee to", subset, phonemes="b iy t aa")
    toy.add("short/to", "bee to", subset, frames=9)
    for references, expected in (("first", "b iy t uw"), ("realigned", "b iy t aa")):
        overrides = {"decode.phones.references": references, "split.resubstitution": resubstitution}
        run = toy.train(MONOPHONES | overrides, engine=engine).directory
        transcripts = read_transcripts(run / "references/test.phones.txt")
        assert (transcripts["other/to"], transcripts["short/to"]) == (expected, "b iy t uw")


@pytest.mark.parametrize("contexts", ["cross-word", "word-internal"])
def test_without_context_expansion_the_search_has_one_model_for_each_unit(toy, engine, contexts):
    overrides = {"hmm.contexts": contexts, "decode.phones.expand_contexts": False}
    result = toy.train(overrides, engine=engine)
    needed = (result.directory / "htk/80_phones_search/needed.list").read_text().split()
    assert needed == ["sil", "sp", "aa", "b", "f", "iy", "m", "t", "uw"]
    assert "ALLOWCXTEXP = F" in (result.directory / "htk/80_phones_search/config").read_text()
    assert result.results["scores"]["test"]["phones"]["correct"] > 80


def test_the_model_size_counts_tied_states_once(toy):
    monophones = toy.train(MONOPHONES, out="monophones").results["model"]
    assert monophones == {"states": 24, "gaussians": 24, "trees": None, "tied_states": None}
    unsplit = toy.train({"hmm.tying.split_threshold": 1e6}, out="unsplit").results["model"]
    assert unsplit == {"states": 24, "gaussians": 48, "trees": 21, "tied_states": 21}
    result = toy.train({"hmm.tying": {"split_threshold": 1, "outlier_threshold": 1}})
    state_count = len(read_models(result.directory / "htk/70_mix02_pass2/hmmdefs").list_states())
    assert result.results["model"]["states"] == state_count > 24
    assert result.results["model"]["tied_states"] == state_count - 3


def test_an_unknown_published_result_stops_the_run_before_any_work(toy):
    with pytest.raises(VsrError, match=r"published: ramage213: .*expected ramage2013"):
        toy.train({"published": "ramage213"})
    assert not (toy.directory / "run").exists()
    results = toy.train(MONOPHONES | {"published": "ramage2013"}).results
    assert results["published"] == ["ramage2013"]
