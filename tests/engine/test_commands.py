"""The built-in engine's handling of unsupported and invalid input, and its caches."""

import contextlib
import fnmatch
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.engine_agreement import list_outputs
from support.engine_task import HTK_OUTPUT_DIRECTORY, read_commands
from vsr_htk.engine.builtin import batches
from vsr_htk.engine.builtin.caches import LruCache
from vsr_htk.engine.builtin.editing.clustering import Questions, cluster_states
from vsr_htk.engine.builtin.editing.items import NameIndex
from vsr_htk.engine.builtin.editing.splitting import split_mixtures
from vsr_htk.engine.builtin.engine import BuiltinEngine
from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.models import State, read_models
from vsr_htk.htk.parameters import format_parameters, read_parameters, write_parameters
from vsr_htk.utils.errors import VsrError

TRAIN_COMMAND = "HERest -C config -H mono4/hmmdefs -M out -I mono.mlf -S all.scp mono.list"
MERGE_COMMAND = "HERest -H mix1/hmmdefs -M out -p 0 mono.list mix2/HER1.acc"
EDIT_COMMAND = "HHEd -H cross2/hmmdefs -w out/hmmdefs edit cross.list"
DECODE_COMMAND = (
    "HVite -H mono4/hmmdefs -S all.scp -l * -i out.mlf -w bigram.slf phones.dict mono.list"
)
FLAT_START_COMMAND = "HCompV -f 0.01 -m -S all.scp -M out proto"
SCORE_COMMAND = "HResults -p -I words.mlf mono.list cross_words/out.mlf"


def format_labels(*names):
    return format_mlf({f"u{index}": names for index in range(99)})


@pytest.mark.parametrize(
    ("line", "files", "expected_message"),
    [
        ("HInit proto", {}, "no HInit"),
        (TRAIN_COMMAND.replace("-C", "-t 250 -C"), {}, "HERest does not support the option -t"),
        (TRAIN_COMMAND.replace("-C", "-H proto -C"), {}, "-H only once"),
        (TRAIN_COMMAND.replace("-C", "-m few -C"), {}, "-m needs a number"),
        (TRAIN_COMMAND.replace("-M out", ""), {}, "needs the option -M"),
        (TRAIN_COMMAND, {"config": "TARGETKIND = USER_D"}, "line 1.*TARGETKIND = USER_D"),
        (TRAIN_COMMAND, {"config": "\nHFB: PRUNEINIT = 9"}, "line 2.*PRUNEINIT"),
        (TRAIN_COMMAND, {"mono.mlf": format_labels("sil", "zz")}, "u0.fea has the label 'zz'"),
        (TRAIN_COMMAND, {"mono.mlf": format_labels("sil", "sp")}, "tee model first, last"),
        (TRAIN_COMMAND, {"mono.mlf": format_labels("sil", "sp", "sp", "sil")}, "twice in a row"),
        (TRAIN_COMMAND, {"mono.mlf": "#!MLF!#\n"}, "u0.fea has no labels"),
        (TRAIN_COMMAND, {"mono.list": "sil\nzz\n"}, "zz is in the model list but not"),
        (TRAIN_COMMAND, {"all.scp": "u0=absent.fea"}, "absent.fea: cannot be read"),
        (TRAIN_COMMAND, {"all.scp": "u0=all.fea[5,99999]"}, "has no frames 5 to 99999"),
        (TRAIN_COMMAND, {"all.scp": "\n"}, "lists no feature files"),
        (TRAIN_COMMAND, {"all.fea": format_parameters(np.ones((9, 2)), 1)}, "has dimension 2"),
        (TRAIN_COMMAND, {"all.fea": format_parameters(np.full((9, 3), np.inf), 1)}, "not finite"),
        (
            FLAT_START_COMMAND,
            {"all.fea": format_parameters(np.ones((9999, 3)), 1)},
            "1 has the same value",
        ),
        (MERGE_COMMAND, {"mix2/HER1.acc": b"x"}, "HER1.acc: is truncated"),
        (MERGE_COMMAND.replace("mix1", "mono4"), {}, "accumulators for these models"),
        (EDIT_COMMAND, {"edit": "TR 1\nTC 9 x {*.state[2]}"}, "line 2.*the command TC"),
        (
            EDIT_COMMAND,
            {"edit": "TI x {*.state[2].mix[1].cov}"},
            r"the item \*.state\[2\].mix\[1\].cov",
        ),
        (EDIT_COMMAND, {"edit": "TB 9 x {*-pa+*.state[2]}"}, "needs the statistics"),
        (EDIT_COMMAND, {"edit": "AU cross.full.list"}, "no tree for state 2"),
        (EDIT_COMMAND, {"edit": "AT 2 9 0.1 {sil.transP}"}, "from 2 to 9"),
        (EDIT_COMMAND, {"edit": "MU 99999 {*.state[2].mix}"}, "at most 1024"),
        (DECODE_COMMAND.replace("-l *", "-l out"), {}, "-l with a directory"),
        (DECODE_COMMAND.replace("-w", "-m -w"), {}, "-m without -a"),
        (DECODE_COMMAND, {"phones.dict": "START zz\n"}, "PA is not in the dictionary"),
        (SCORE_COMMAND, {}, "does not list the label"),
        (SCORE_COMMAND.replace("-p", "-e a b"), {}, "-e with a class"),
        ("HParse grammar net", {"grammar": "( << a | b >> )"}, "<< >> is not supported"),
    ],
)
def test_invalid_command_reports_its_cause_and_writes_no_output(
    task_directory, run_command, line, files, expected_message
):
    for name, content in files.items():
        (task_directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    with pytest.raises(VsrError, match=expected_message):
        run_command(line)
    assert not list(task_directory.glob("out*"))


def test_an_utterance_that_overflows_is_skipped_with_a_warning(task_directory, run_command):
    vectors = read_parameters(task_directory / "all.fea").vectors
    vectors[3] = 3e38
    write_parameters(task_directory / "all.fea", vectors, 0.02)
    assert "[-7324]  StepBack: File u0.fea" in run_command(TRAIN_COMMAND)
    assert read_models(task_directory / "out/hmmdefs").models


def test_a_rewritten_file_is_read_again(task_directory, run_command):
    before = run_command(TRAIN_COMMAND)
    write_parameters(
        task_directory / "all.fea", 2 * read_parameters(task_directory / "all.fea").vectors, 0.02
    )
    doubled = run_command(TRAIN_COMMAND)
    shutil.copy(task_directory / "mono3/hmmdefs", task_directory / "mono4/hmmdefs")
    assert len({before, doubled, run_command(TRAIN_COMMAND)}) == 3


def test_a_new_engine_for_each_command_writes_the_same_bytes(task_directory, run_command, tmp_path):
    resumed = shutil.copytree(task_directory, tmp_path / "resumed")
    for argv, _ in read_commands(task_directory):
        run_command(shlex.join(argv))
        BuiltinEngine().run(argv, resumed, resumed / "log")
        for name in list_outputs(argv, task_directory):
            assert (task_directory / name).read_bytes() == (resumed / name).read_bytes(), name


def test_output_is_independent_of_threads_and_batch_size(task_directory, run_command, monkeypatch):
    def train_and_decode(index):
        run_command(TRAIN_COMMAND.replace("out", f"out{index}"), f"log{index}")
        run_command(DECODE_COMMAND.replace("out.mlf", f"out{index}/out.mlf"), f"log{index}")
        return [
            (task_directory / f"out{index}" / name).read_bytes() for name in ("hmmdefs", "out.mlf")
        ]

    with ThreadPoolExecutor(4) as threads:
        concurrent_results = list(threads.map(train_and_decode, range(8)))
    monkeypatch.setattr(batches, "_MAX_BATCH_BYTES", 1)
    assert concurrent_results == [train_and_decode(8)] * 8


def test_cache_evicts_the_least_recently_used_entry():
    cache, computed_keys = LruCache(2_500_000), []
    for key in "abacab":
        cache.get_or_compute(key, lambda key=key: computed_keys.append(key) or key, 1_000_000)
    assert "".join(computed_keys) == "abcb"


def test_states_with_zero_occupancy_are_tied_to_finite_values(task_directory, run_command):
    rows = [line.split() for line in (task_directory / "cross2/stats").read_text().splitlines()]
    (task_directory / "stats").write_text(
        "".join(f"{' '.join(row[:3])}{' 0' * len(row[3:])}\n" for row in rows)
    )
    (task_directory / "edit").write_text("RO 0 stats\nQS q {pa-*}\nTB 0 x {*-pa+*.state[2]}")
    run_command(EDIT_COMMAND)
    assert "x1" in {
        state.name for state in read_models(task_directory / "out/hmmdefs").list_states()
    }


@given(st.lists(st.sampled_from([0, 0, 1, 2, 7]), min_size=1).filter(any), st.integers(1, 60))
def test_splitting_preserves_total_weight_and_mean_and_skips_defunct_components(
    counts, target_count
):
    weights = np.array(counts, np.float32) / sum(counts)
    means = np.arange(len(counts), dtype=np.float32)[:, None]
    split_state = split_mixtures(
        State(weights, means, np.ones_like(means)), target_count, gconst_threshold=-np.inf
    )
    assert np.count_nonzero(split_state.weights) == max(target_count, np.count_nonzero(weights))
    assert split_state.weights.sum() == pytest.approx(1)
    assert split_state.weights @ split_state.means == pytest.approx(weights @ means, abs=1e-4)


@given(st.lists(st.text("ab-+", min_size=1, max_size=6), min_size=1), st.text("ab-+*?", min_size=1))
def test_name_patterns_match_like_fnmatch(names, pattern):
    expected = [fnmatch.fnmatchcase(name, pattern) for name in names]
    assert NameIndex(names).match_patterns([pattern]).tolist() == expected


@given(st.data())
def test_corrupted_input_gives_a_result_or_a_vsr_error(tmp_path_factory, data):
    task_directory = tmp_path_factory.getbasetemp() / "corrupted"
    if not task_directory.exists():
        shutil.copytree(HTK_OUTPUT_DIRECTORY, task_directory)
    argv, _ = data.draw(st.sampled_from(read_commands(HTK_OUTPUT_DIRECTORY)))
    named = [*argv, "cross2/stats", "cross3/trees"] if argv[0] == "HHEd" else argv
    inputs = [
        name
        for name in named
        if (HTK_OUTPUT_DIRECTORY / name).is_file()
        and name not in list_outputs(argv, HTK_OUTPUT_DIRECTORY)
    ]
    path = task_directory / data.draw(st.sampled_from(inputs))
    BuiltinEngine().run(
        argv, task_directory, task_directory / "log"
    )  # The intact inputs are accepted.
    (task_directory / "log").unlink()
    content = path.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    inserted_bytes = data.draw(
        st.sampled_from([b"", b"0", b"9", b"-", b" ", b"\n", b'"', b"\x7f\xff", b"*"])
    )
    path.write_bytes(
        content[:start] + inserted_bytes + content[start + data.draw(st.integers(0, 9)) :]
    )
    with contextlib.suppress(VsrError):
        BuiltinEngine().run(argv, task_directory, task_directory / "log")
    for name in (path.relative_to(task_directory), *list_outputs(argv, HTK_OUTPUT_DIRECTORY)):
        shutil.copy(HTK_OUTPUT_DIRECTORY / name, task_directory / name)
    assert (task_directory / "log").exists()


@pytest.mark.parametrize(("occupancy", "leaf_count"), [(99.999997, 2), (99.9999, 1)])
def test_outlier_threshold_is_compared_in_float32(occupancy, leaf_count):
    states = [
        State(np.ones(1, "f4"), np.full((1, 2), mean, "f4"), np.ones((1, 2), "f4"))
        for mean in (0, 9)
    ]
    questions = Questions(["first"], np.array([[True, False]]))
    _, tied = cluster_states(
        states, np.array([occupancy, 500]), questions, min_gain=1, min_occupancy=100, prefix="s"
    )
    assert len(set(tied.values())) == leaf_count
