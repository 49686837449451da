"""`open_run` returns what a run computed, as arrays that pandas accepts."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vsr_htk import VsrError, open_run
from vsr_htk.htk.labels import Label
from vsr_htk.pipeline.align import AlignResult
from vsr_htk.storage.outputs import list_files
from vsr_htk.storage.run_files import write_alignments

STORED_DIRECTORY = Path(__file__).parents[1] / "stored/0.1.0"
MONOPHONES = {"hmm.contexts": "none", "hmm.mixtures": 1}


def test_arrays_of_a_run_match_its_corpus_and_scores(toy):
    ids = ["speaker0/ü%20", "=speaker/1"]
    for id_ in ids:
        toy.add(id_, "bee far", "test")
    trained = toy.train(MONOPHONES | {"name": "<b>"})
    run = open_run(trained.directory)

    assert pd.DataFrame(run.utterances).groupby("set").id.agg(set).to_dict() == {
        subset: set(members) for subset, members in toy.sets.items()
    }
    for id_ in (*ids, toy.sets["train"][0]):
        features = run.read_features(id_)
        assert features.dtype == np.float32 and len(features) == len(
            np.load(toy.get_vector_path(id_))
        )
        alignment, expected = pd.DataFrame(run.read_alignment(id_)), toy.times[id_][1:-1]
        assert list(alignment.label) == [label.name for label in expected]
        assert list(alignment.start) == pytest.approx([x.start / 1e7 for x in expected], abs=0.05)
    for id_ in ids:
        assert list(run.read_hypothesis(id_)) == list(run.read_reference(id_)) == ["bee", "far"]
    models = run.read_models()
    assert (
        models.means.shape == models.variances.shape == (len(models.components), features.shape[1])
    )
    assert list(pd.DataFrame(models.components).query("unit == 'b'").state) == [2, 3, 4]
    assert models.transitions["b"][:-1].sum(axis=1) == pytest.approx(1)

    for call, message in [
        (lambda: run.read_features("speaker0/clip00"), "has no utterance .* did you mean"),
        (lambda: run.read_hypothesis(toy.sets["train"][0]), "no hypotheses of train words"),
        (lambda: run.read_mouth_crops(ids[0]), "supplied vectors"),
        (lambda: run.read_alignment(ids[0], source="audio"), "timed_labels.source: audio"),
        (lambda: run.read_alignment(ids[0], "phonemes"), "tier='phonemes' is not one of"),
        (lambda: open_run(toy.directory), "not a finished run"),
    ]:
        with pytest.raises(VsrError, match=message):
            call()

    write_alignments(run.directory / "alignments", {ids[0]: [Label("b", 0, 5_000_000, word="bee")]})
    assert run.read_alignment(ids[0], "words", "audio").tolist() == [("bee", 0.0, 0.5)]

    for result in (trained, run, models, AlignResult(Path("<b>"), {})):
        assert len(repr(result)) < 400 and "<b>" not in result._repr_html_()
    assert "&lt;b&gt;" in run._repr_html_() and "test words accuracy" in repr(trained)


def test_mouth_crops_are_the_same_without_the_cache(drawn, tmp_path):
    run = open_run(drawn.directory)
    crops = run.read_mouth_crops(id_ := run.utterances["id"][0])
    assert crops.dtype == np.uint8 and crops.ndim == 3 and crops.std() > 10
    assert np.array_equal(open_run(drawn.directory, cache=tmp_path).read_mouth_crops(id_), crops)
    assert list_files(tmp_path) == []


def test_format_1_runs_and_cells_open(tmp_path):
    for name in ("planned_run", "sweep"):
        shutil.unpack_archive(STORED_DIRECTORY / f"{name}.tar.xz", tmp_path)
    with pytest.raises(VsrError, match="is a sweep; open one of its cell directories"):
        open_run(tmp_path / "sweep")
    for path in tmp_path.glob("**/results.json"):
        run = open_run(path.parent)
        counts = run.read_confusion().counts.to_dict()
        assert counts["H"] == run.results["scores"]["test"]["phones"]["H"]
    run = open_run(tmp_path / "planned_run")
    id_ = run.utterances["id"][-1]
    assert run.read_features(id_).shape[1] == run.read_models().means.shape[1]
    assert list(run.read_alignment(id_, "words")["label"]) == list(run.read_reference(id_))
    with pytest.raises(VsrError, match="If the corpus has moved"):
        run.read_mouth_crops(id_)
