"""Differential tests of the built-in engine against HTK, command by command."""

import shlex

import pytest

from support.engine_agreement import (
    Agreement,
    assert_agrees,
    list_outputs,
    read_script_commands,
    replay_commands,
)
from support.engine_task import HTK_OUTPUT_DIRECTORY, SyntheticTask, read_commands, run_htk_program
from vsr_htk.htk.labels import read_mlf
from vsr_htk.htk.models import read_models

MERGE_COMMAND = "HERest -T 1 -H mix1/hmmdefs -M out -w 3 -p 0 mono.list mix2/HER1.acc mix2/HER2.acc"


@pytest.mark.parametrize("kept_kinds", [(), ("accumulators", "network")], ids=["htk", "own"])
def test_matches_stored_htk_output_with_accumulators_and_networks_of_either_engine(
    tmp_path, kept_kinds
):
    agreement = replay_commands(
        read_commands(HTK_OUTPUT_DIRECTORY),
        HTK_OUTPUT_DIRECTORY,
        tmp_path / "replay",
        kept_kinds=kept_kinds,
    )
    assert_agrees(agreement)
    assert not agreement.mismatches


def test_fixtures_cover_a_defunct_component_a_failed_utterance_and_a_merged_leaf():
    assert (
        0
        in read_models(HTK_OUTPUT_DIRECTORY / "defunct1/random.mmf").models["sil"].states[0].weights
    )
    assert "*/u1.rec" not in read_mlf(HTK_OUTPUT_DIRECTORY / "cross_words/out.mlf")
    leaves = [
        word for word in (HTK_OUTPUT_DIRECTORY / "cross3/trees").read_text().split() if "_s" in word
    ]
    assert len(set(leaves)) < len(leaves)


@pytest.mark.parametrize(
    ("seed", "task_options"),
    [
        (2, {}),
        (3, {"phone_count": 6, "dimension": 20, "utterance_count": 100, "offset": 3.0}),
        (4, {"phone_count": 6, "dimension": 60, "utterance_count": 80}),
        (5, {"phone_count": 7, "dimension": 4, "utterance_count": 100}),
    ],
)
def test_agrees_with_htk_on_random_models(htk_bin, tmp_path, seed, task_options):
    (htk_directory := tmp_path / "htk").mkdir()
    commands = SyntheticTask(htk_directory, seed, **task_options).run_htk(htk_bin)
    assert_agrees(replay_commands(commands, htk_directory, tmp_path / "replay"))


def test_agrees_with_htk_on_grid(htk_bin, data_directory, tmp_path, monkeypatch):
    from vsr_htk.pipeline.train import train

    monkeypatch.setenv("HTK_BIN", str(htk_bin))
    grid = data_directory / "grid"
    settings = {"corpus.root": str(grid), "hmm.mixtures": [1, 2]}
    for subset, count in (("train", 100), ("dev", 4), ("test", 4)):
        ids = (grid / "splits" / f"s1_{subset}.txt").read_text().split()
        (list_file := tmp_path / f"{subset}.txt").write_text("\n".join(ids[:: len(ids) // count]))
        settings[f"split.{subset}"] = str(list_file)
    htk_directory = (
        train("grid-dct", tmp_path / "run", settings, engine="htk", jobs=1).directory / "htk"
    )
    assert_agrees(
        replay_commands(
            read_script_commands(htk_directory / "run.sh"), htk_directory, tmp_path / "replay"
        )
    )


def test_hvite_gives_equal_labels_from_builtin_models_lists_and_networks(
    htk_bin, task_directory, run_command
):
    commands = read_commands(task_directory)
    for argv, _ in commands:
        run_command(shlex.join(argv))
    for argv in (argv for argv, _ in commands if argv[0] == "HVite"):
        (name,) = list_outputs(argv, task_directory)
        actual = read_mlf(task_directory / name)
        run_htk_program(htk_bin, argv, task_directory)
        (agreement := Agreement()).compare_labels(actual, read_mlf(task_directory / name))
        assert agreement.matches["times"] and not agreement.mismatches


def test_herest_merges_builtin_accumulators(htk_bin, task_directory, run_command):
    for shard, script in enumerate(("even", "odd"), 1):
        run_command(
            f"HERest -H mix1/hmmdefs -M mix2 -I mono.mlf -S {script}.scp -p {shard} mono.list"
        )
    (task_directory / "out").mkdir()
    run_htk_program(htk_bin, MERGE_COMMAND.split(), task_directory)
    agreement = Agreement()
    agreement.compare_files(
        "models", task_directory / "out/hmmdefs", task_directory / "mix2/hmmdefs"
    )
    assert not agreement.mismatches and 0 < max(agreement.errors.values()) < 1e-3


@pytest.mark.parametrize(
    "model_arguments",
    [
        "-C config -H mono4/hmmdefs words.dict mono.list",
        "-C cross.config -H cross5/hmmdefs words.dict cross5/tied.list",
        "-C config -H internal5/hmmdefs words.dict internal5/tied.list",
        "-C unforced -H cross5/hmmdefs words.dict cross5/tied.list",
    ],
)
def test_model_alignment_matches_hvite(htk_bin, task_directory, run_command, model_arguments):
    (task_directory / "unforced").write_text("ALLOWXWRDEXP = T\n")
    line = "HVite -a -m -I words.mlf -S all.scp -l * -i {} " + model_arguments
    run_command(line.format("actual.mlf"))
    run_htk_program(htk_bin, line.format("expected.mlf").split(), task_directory)
    agreement = Agreement()
    agreement.compare_files(
        "labels", task_directory / "actual.mlf", task_directory / "expected.mlf"
    )
    assert agreement.matches["times"] and not agreement.mismatches
    assert agreement.errors["scores"] < 1e-4
