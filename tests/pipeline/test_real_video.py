"""The papers' recipes, from real video to a confusion matrix."""

import pytest

from vsr_htk import analyse, train
from vsr_htk.htk.labels import read_mlf_by_stem

SENTENCES = ["sa1", "sa2", "si1279", "si1909", "si649", "sx109", "sx19", "sx199"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.slow
def test_the_thesis_recipe_runs_on_vidtimit_and_reports_the_short_sentence(
    data_directory, engine, cache, empty_pages, tmp_path
):
    overrides = {
        "corpus.root": data_directory / "vidtimit",
        "split": {"train": SENTENCES, "test": ["sx289", "sx379"]},
    }
    result = train("ramage2013", tmp_path / "run", overrides, engine=engine, jobs=1, cache=cache)
    results = result.results
    assert results["features"] == {"dimension": 180, "rate": 25}
    assert [(skip["id"], skip["stage"]) for skip in results["skipped"]] == [
        ("fadg0/sx19", "length")
    ]
    assert results["tracking"]["fadg0"]["found"] == results["tracking"]["fadg0"]["frames"]
    assert analyse(result.directory).scores["phonemes"].counts.N == 62


@pytest.mark.slow
def test_the_second_papers_recipe_runs_on_grid_from_audio_times(
    data_directory, engine, cache, empty_pages, tmp_path
):
    overrides = {
        "corpus": {"root": data_directory / "grid", "speakers": ["s2", "s3"]},
        "hmm.mixtures": [1, 2],
    }
    run = tmp_path / "run"
    results = train(
        "cappelletta2012-grid", run, overrides, engine=engine, jobs=1, cache=cache
    ).results
    assert results["skipped"] == []
    assert results["units"]["map"] == "jeffers" and results["features"]["dimension"] == 32
    assert sum(speaker["held"] for speaker in results["tracking"].values()) >= 36
    assert results["scores"]["test"]["phones"]["correct"] > 45
    assert len(list((run / "alignments/textgrids").iterdir())) == 40


def test_words_aligned_from_the_audio_are_near_grids_boundaries(data_directory, cli, tmp_path):
    grid = data_directory / "grid"
    ids = (grid / "splits/s1_train.txt").read_text().split()[::8]
    (tmp_path / "train.txt").write_text("\n".join(ids[10:]))
    (tmp_path / "test.txt").write_text("\n".join(ids[:10]))
    splits = [f"--set=split.{subset}={tmp_path / subset}.txt" for subset in ("train", "test")]
    corpus = (f"--set=corpus.root={grid}", "--set=split.dev=0", *splits)
    assert cli("align", "grid-dct", *corpus, "--out", tmp_path / "run", "--jobs=1").status == 0
    errors = []
    for name, words in read_mlf_by_stem(tmp_path / "run/alignments/words.mlf").items():
        rows = (grid / f"alignments/{name.replace('_', '/')}.align").read_text().splitlines()
        ends = [int(row.split()[1]) for row in rows if row.split()[2] not in ("sil", "sp")]
        errors += [abs(w.end / 1e7 - end / 25_000) for w, end in zip(words, ends, strict=True)]
    assert len(errors) == 6 * len(ids)
    assert sum(error < 0.045 for error in errors) > 0.8 * len(errors)
