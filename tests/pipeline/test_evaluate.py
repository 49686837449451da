import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import vsr_htk
from support.toy_corpus import ToyCorpus
from vsr_htk.pipeline.evaluate_decoding import ModelSearch
from vsr_htk.utils.errors import UsageError, VsrError

ROOT = Path(__file__).parents[2]
STORED_RELEASE = ROOT / "tests/stored/0.1.0"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A toy corpus, and the directory of its run."""
    corpus = ToyCorpus.create_standard(tmp_path_factory.mktemp("toy"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("vsr_htk.pipeline.train.write_run_report", lambda *_: None)
        return corpus, corpus.train({"hmm.contexts": "none", "hmm.mixtures": 1}).directory


@pytest.fixture(autouse=True)
def skip_page(monkeypatch, request):
    if "drawn" not in request.fixturenames:
        monkeypatch.setattr("vsr_htk.pipeline.evaluate.render_html", lambda page: "")
        monkeypatch.setattr("vsr_htk.pipeline.evaluate.build_analysis_page", lambda analysis: None)
        monkeypatch.setattr("vsr_htk.pipeline.analyse._study_confusions", lambda *_: None)


def evaluate_rows(trained, directory, rows):
    corpus, run_directory = trained
    lines = [f"{id_},{speaker},,{text}\n" for id_, speaker, text in rows]
    (directory / "new.csv").write_text("".join(["id,speaker,video,text\n", *lines]))
    overrides = {"features.files.root": corpus.directory / "vectors"}
    return vsr_htk.evaluate(
        run_directory, directory / "new.csv", directory / "out", overrides, jobs=1
    )


def assert_same_test_results(run_directory, output_directory):
    expected, actual = (
        json.loads((directory / "results.json").read_text())
        for directory in (run_directory, output_directory)
    )
    assert actual["scores"] == {"test": expected["scores"]["test"]}
    assert actual["sentence_accuracy"]["test"] == expected["sentence_accuracy"]["test"]
    assert actual["model"] == expected["model"]
    for path in run_directory.glob("*es/test.*.txt"):
        assert (output_directory / path.relative_to(run_directory)).read_text() == path.read_text()


def test_how_to_page_reproduces_the_run_of_a_video_model(drawn, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vsr_htk.runtime.workers.count_available_cores", lambda: 1)
    shutil.copy(drawn.directory / "recipe.yaml", "demo")
    shutil.copytree(drawn.directory, "runs/demo", ignore=shutil.ignore_patterns("cache", "htk"))
    shutil.copy(min(drawn.recipe.parent.rglob("*.mov")), "VIDEO")
    page = (ROOT / "docs/how-to/evaluate.md").read_text()
    Path("clips.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    commands = re.findall("^vsr-htk (.*)", page, re.MULTILINE)
    results = [cli(*command.split()) for command in commands]
    assert [result.status for result in results] == [0, 0, 0], results
    assert_same_test_results(drawn.directory, tmp_path / "evaluations/demo")
    summary, _, comparison = (result.out for result in results)
    assert "word error rate" in summary and "sentence accuracy" in summary
    assert "speaker-dependent" in summary and "evaluated clips were" not in summary
    assert comparison.startswith("evaluations/demo compared with runs/demo")
    assert "References and hypotheses" in Path("evaluations/clips/report.html").read_text()


@pytest.mark.parametrize(
    "overrides",
    [
        {"hmm.contexts": "cross-word", "decode.phones.references": "realigned"},
        {"hmm.contexts": "none", "hmm.units": "jeffers", "decode.phones.score_silence": True},
        {"hmm.units": "words", "decode.words.grammar": "bigram", "decode.words.beam": 1},
    ],
)
def test_results_equal_those_of_the_run_without_its_training_data(toy, overrides):
    toy.lexicon["far"] = ["f aa", "m iy t"]
    toy.add("speaker0/variant", "far bee", "test", phonemes="m iy t b iy")
    toy.add("speaker0/brief", "bee me", "test", frames=2)
    toy.add("speaker0/unknown", "bee zyx", "test", phonemes="b iy")
    run_directory = toy.train(overrides | {"hmm.mixtures": 1}).directory
    for id_ in toy.sets["train"]:
        toy.get_vector_path(id_).unlink()
    manifest = toy.directory / "manifest.csv"
    header, *rows = manifest.read_text().splitlines(keepends=True)
    manifest.write_text(
        "".join([header, *(r for r in rows if r.split(",")[0] in toy.sets["test"])])
    )
    vsr_htk.evaluate(run_directory, toy.directory / "toy.yaml", toy.directory / "out", jobs=1)
    assert_same_test_results(run_directory, toy.directory / "out")


def test_skipped_utterances_and_unknown_words_count_as_errors(trained, tmp_path):
    corpus, _ = trained
    first, second = corpus.sets["test"][:2]
    rows = [
        (first, "new", f"{corpus.rows[first]} zebra"),
        (second, "new", f"{corpus.rows[second]} zyx"),
        ("absent", "new", "bee me"),
    ]
    results = evaluate_rows(trained, tmp_path, rows).results
    words = results["scores"]["test"]["words"]
    assert [words[key] for key in ("N", "H", "D", "wer")] == [10, 6, 4, 40]
    assert [skip["id"] for skip in results["skipped"]] == ["absent"]
    notes = "\n".join(results["notes"])
    assert "count as errors: zebra, zyx." in notes and "phoneme references: zyx." in notes
    assert results["language_model"]["sets"]["test"]["oov_rate"] == 20
    assert results["evaluation"]["overlap"]["train"] == {"utterances": [], "speakers": []}


def test_training_clips_are_recognised_under_another_id(trained, tmp_path):
    corpus, _ = trained
    shutil.copy(corpus.get_vector_path(corpus.sets["train"][0]), corpus.get_vector_path("copy"))
    results = evaluate_rows(trained, tmp_path, [("copy", "Speaker1", "bee")]).results
    expected = {"utterances": ["copy"], "speakers": ["Speaker1"]}
    assert results["evaluation"]["overlap"]["train"] == expected and results["resubstitution"]


def test_rerun_decodes_nothing_and_can_be_compared(trained, tmp_path, monkeypatch):
    corpus, run_directory = trained
    rows = [(id_, "new", corpus.rows[id_]) for id_ in corpus.sets["test"]]
    expected = evaluate_rows(trained, tmp_path, rows).results["scores"]
    monkeypatch.delattr(ModelSearch, "_compile")
    assert evaluate_rows(trained, tmp_path, rows).results["scores"] == expected
    analysis = vsr_htk.analyse(tmp_path / "out", against=run_directory)
    assert analysis.system_names == ("out", "run")
    assert analysis.comparison["words"][1].difference == 0


def test_model_file_of_the_first_release_is_evaluated(tmp_path):
    video = STORED_RELEASE / "drawn1_001.mov"
    (tmp_path / "new.csv").write_text(f"id,speaker,video,text\nu,s,{video},me\n")
    model = STORED_RELEASE / "run/model.vsr"
    result = vsr_htk.evaluate(model, tmp_path / "new.csv", tmp_path / "out", jobs=1)
    expected = [token.text for token in vsr_htk.Lipreader(model).transcribe(video).tokens]
    assert (tmp_path / "out/hypotheses/test.words.txt").read_text().split() == ["u", *expected]
    assert "does not record its training data" in result.results["notes"][0]


def test_unusable_input_is_rejected_with_its_cause(trained, tmp_path):
    corpus, run_directory = trained
    with pytest.raises(VsrError, match=r"None of the 1 utterances can be used:\n  absent"):
        evaluate_rows(trained, tmp_path, [("absent", "new", "bee")])
    with pytest.raises(UsageError, match=r"--set features\.files\.root"):
        vsr_htk.evaluate(run_directory, tmp_path / "new.csv", tmp_path / "out")
    with pytest.raises(UsageError, match="the model fixes this"):
        vsr_htk.evaluate(run_directory, tmp_path / "new.csv", tmp_path / "out", {"hmm.states": 4})
    with pytest.raises(UsageError, match="`train`"):
        vsr_htk.evaluate(run_directory, corpus.directory / "toy.yaml", run_directory)


def test_model_file_reads_text_with_the_rules_of_its_dictionary(toy):
    toy.lexicon |= {"PAUSE": ["[] sil"], "UM": ["[] aa m"], "B": ["[bee] b iy"]}
    toy.add("speaker0/filler", "um bee", "train", phonemes="aa m b iy")
    run_directory = toy.train({"hmm.contexts": "none", "hmm.mixtures": 1}).directory
    id_ = toy.sets["test"][0]
    result = evaluate_rows((toy, run_directory), toy.directory, [(id_, "s", "PAUSE um B far")])
    assert (result.directory / "references/test.words.txt").read_text() == f"{id_} bee far\n"
    vectors = np.load(toy.get_vector_path(id_))
    transcript = vsr_htk.Lipreader(run_directory).align_vectors(vectors, "PAUSE B far", id_)
    assert [token.text for token in transcript] == ["bee", "far"]
