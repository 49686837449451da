import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.synthetic.clips import plan_clips
from vsr_htk.htk.labels import read_mlf_by_stem
from vsr_htk.lang.textgrid import derive_word_labels


@pytest.fixture
def no_htk(monkeypatch, tmp_path):
    monkeypatch.delenv("HTK_BIN", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_a_bad_recipe_exits_with_2_before_any_work(cli, tmp_path):
    result = cli("train", "demo", "--set", "hmm.mixturs=2", "--out", tmp_path / "run")
    assert result.status == 2 and "did you mean hmm.mixtures" in result.err
    assert cli("train", "grid-dct", "--out", tmp_path / "run").status == 2
    assert not (tmp_path / "run").exists()


def test_without_htk_auto_says_that_it_selects_the_builtin_engine(cli, toy, no_htk):
    toy.add("fast/short", "bee me far", "train", frames=10)
    result = cli("train", toy.write_recipe(), "--out", toy.directory / "run", "--jobs", 1)
    assert result.status == 0 and "Engine: builtin (no HTK was found)" in result.err
    assert "train 42 of 43" in result.out and "Skipped fast/short (train): too short" in result.out


def test_asking_for_htk_without_it_says_where_to_get_it(cli, toy, no_htk):
    result = cli("train", toy.write_recipe(), "--out", toy.directory / "run", "--engine", "htk")
    assert result.status == 1 and "htk.eng.cam.ac.uk" in result.err


def test_doctor_runs_the_smoke_test(cli, engine):
    result = cli("doctor", "--engine", engine)
    assert result.status == 0 and "recognised 81 of 81 words" in result.out


def test_doctor_names_the_programs_that_are_missing(cli, htk_bin, no_htk, tmp_path, monkeypatch):
    for tool in ("HERest", "HVite", "HCompV", "HHEd"):
        (tmp_path / tool).symlink_to(htk_bin / tool)
    monkeypatch.setenv("HTK_BIN", str(tmp_path))
    assert "HTK is incomplete: HParse, HResults not found" in cli("doctor").out
    assert "Cannot find HParse, HResults" in cli("doctor", "--engine", "htk").err


def test_validate_lists_every_error_in_one_pass(cli, toy):
    assert cli("validate", toy.write_recipe(), "--jobs", 1).status == 0
    toy.add("odd/word", "bee zork", "train", phonemes="b iy")
    within_limit = cli("validate", toy.write_recipe(), "--jobs", 1)
    assert within_limit.status == 0 and "skipping 1" in within_limit.out
    toy.add("odd/short", "bee me far", "train", frames=10)
    toy.add("odd/empty", "", "train", phonemes="b iy")
    toy.add("odd/file", "bee me", "dev")
    toy.get_vector_path("odd/file").unlink()
    toy.sets["test"] += [toy.sets["train"][0], "not/there"]
    result = cli("validate", toy.write_recipe(), "--jobs", 1)
    assert result.status == 1
    for expected in (
        "over the limit",
        "zork",
        "odd/short",
        "odd/empty",
        "odd/file",
        "not/there",
        "speaker2/clip2",
    ):
        assert expected in result.out


def test_init_writes_a_recipe_that_loads_and_never_overwrites(cli, tmp_path):
    recipe = tmp_path / "my project" / "recipe.yaml"
    assert cli("init", recipe).status == 0
    assert load_recipe(recipe).corpus.root.read_text() == "id,speaker,video,text\n"
    assert recipe.read_text().count("#") > 10
    assert cli("init", recipe).status == 2


@pytest.mark.parametrize("kind", ["grid", "vidtimit"])
def test_init_recognises_a_corpus(cli, data_directory, tmp_path, kind):
    assert cli("init", tmp_path / "r.yaml", "--corpus", data_directory / kind).status == 0
    corpus = load_recipe(tmp_path / "r.yaml").corpus
    assert (corpus.kind, corpus.root) == (kind, (data_directory / kind).resolve())


def test_align_times_the_words_from_the_audio(cli, drawn, tmp_path):
    result = cli(
        "align", drawn.recipe, "--out", tmp_path / "out", "--engine", "builtin", "--jobs", 1
    )
    assert result.status == 0
    alignments = read_mlf_by_stem(tmp_path / "out/alignments/words.mlf")
    corpus = load_recipe(drawn.recipe).corpus
    errors = [
        abs(actual.start - expected.start) / 1e7
        for clip in plan_clips(corpus.synthetic, corpus.root)
        for actual, expected in zip(
            alignments[clip.id.replace("/", "_")],
            derive_word_labels(clip.generate_labels()),
            strict=True,
        )
    ]
    assert np.median(errors) < 0.03
    assert len(list((tmp_path / "out/alignments/textgrids").iterdir())) == 40


def test_the_demo_says_that_its_data_is_synthetic(cli, drawn):
    result = cli(
        "train", drawn.recipe, "--out", drawn.directory, "--engine", "builtin", "--jobs", 1
    )
    assert result.status == 0 and "synthetic" in result.out
    assert json.loads((drawn.directory / "results.json").read_text()) == drawn.results


def test_help_lists_the_fixed_commands():
    command = [sys.executable, "-m", "vsr_htk", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ, check=True)
    commands = set(re.findall(r"^  ([a-z-]+) ", result.stdout, re.MULTILINE))
    assert commands >= {"train", "validate", "audit", "analyse", "lips", "sweep", "transcribe"}
