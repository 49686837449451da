"""Multi-stream models: their likelihoods, the choice of weights, and their plan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from support.engine_agreement import assert_agrees, replay_commands
from support.engine_task import HTK_OUTPUT_DIRECTORY, run_htk_program
from support.engine_trainer import build_feature_set, load_toy_vectors, open_trainer
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.state_scorer import StateScorer
from vsr_htk.htk.models import read_model_list, read_models
from vsr_htk.plan.tuning import choose_stream_weight
from vsr_htk.utils.errors import VsrError

STREAM_WIDTHS = {"video": 2, "audio": 4}
OVERRIDES = {
    "hmm.stream_mixtures.video": 1,
    "hmm.stream_variance_floors.video": 0.1,
    "decode.audio_weight": [0, 0.25, 0.5, 0.75, 1],
    "decode.phones.grammar": "none",
    "decode.words.penalty": -10,
    "decode.words.beam": 30,
}


@pytest.fixture(scope="module")
def packed():
    return PackedModels(
        read_models(HTK_OUTPUT_DIRECTORY / "streams5/weighted"),
        read_model_list(HTK_OUTPUT_DIRECTORY / "mono.list"),
    )


def compute_scores(models, vectors, stream_weights=None):
    scorer = StateScorer(models, np.arange(len(models.states)))
    blocks = scorer.split_frames(vectors, stream_weights, block_length=3)
    return np.hstack([scorer.compute_scores(*block, np.asarray) for block in blocks])


def compute_mixture_scores(mixture, vectors):
    densities = norm.logpdf(vectors[:, None], mixture.means, np.sqrt(mixture.variances))
    return logsumexp(densities.sum(axis=2), axis=1, b=mixture.weights)


@pytest.mark.parametrize("weight_shape", [None, (2,), (7, 2)], ids=["own", "global", "by frame"])
def test_state_score_is_the_weighted_sum_of_stream_scores(packed, weight_shape):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(7, 3)).astype(np.float32)
    weights = rng.random(weight_shape) if weight_shape else None
    for state, actual in zip(packed.states, compute_scores(packed, vectors, weights), strict=True):
        scores = map(
            compute_mixture_scores, state.list_mixtures(), np.hsplit(vectors, [2]), strict=True
        )
        factors = state.stream_weights if weights is None else weights
        expected = (np.column_stack(list(scores)) * factors).sum(axis=1)
        assert actual == pytest.approx(expected, rel=1e-4)


def test_stream_of_weight_zero_is_not_read(packed):
    vectors = np.ones((4, 3), np.float32)
    expected = compute_scores(packed, vectors, (1, 0))
    vectors[:, 2] = np.nan
    assert (compute_scores(packed.replace_stream_weights((1, 0)), vectors) == expected).all()


@pytest.mark.parametrize("weights", [(1,), (1, 1, 1), (-1, 1), (np.nan, 1)])
def test_invalid_stream_weights_are_rejected(packed, weights):
    with pytest.raises(VsrError, match=r"stream.weight"):
        compute_scores(packed, np.ones((4, 3), np.float32), weights)
    with pytest.raises(VsrError, match=r"stream.weight"):
        packed.replace_stream_weights(weights)


@pytest.mark.parametrize(
    ("error_counts", "expected"),
    [
        ([20, 5, 0, 0, 0, 0, 0, 3], 4),
        ([9, 1, 9, 4, 2, 2, 3, 9], 5),
        ([20, 19, 60, 200, 400], 0),
        ([7], 0),
    ],
    ids=["plateau", "isolated minimum", "steep edge", "one weight"],
)
def test_choose_stream_weight(error_counts, expected):
    assert choose_stream_weight(dict(enumerate(error_counts))) == expected


@given(st.lists(st.integers(0, 50), min_size=1, max_size=14, unique=True))
def test_choose_stream_weight_takes_the_end_of_a_monotonic_curve(error_counts):
    rising = dict(enumerate(sorted(error_counts)))
    assert choose_stream_weight(rising) == 0
    assert choose_stream_weight({-key: count for key, count in rising.items()}) == 0


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("SU 2 1 1", "one stream of width 2"),
        ("SU 2 3", "SU needs a stream count"),
        ("SU 2 2 1\nSU 2 2 1", "line 2.*needs one stream"),
        ("SU 2 2 1\nMU 2 {*.state[2].stream[3].mix}", "stream after the last"),
        ("SU 2 2 1\nRO 1 cross2/stats\nTB 1 x {*-pa+*.state[2]}", "TB on several streams"),
    ],
)
def test_invalid_stream_edit_is_rejected(task_directory, run_command, script, message):
    (task_directory / "edit.hed").write_text(script)
    with pytest.raises(VsrError, match=message):
        run_command("HHEd -H cross2/hmmdefs -w edited edit.hed cross.list")


def test_second_model_file_is_rejected_unless_it_sets_all_stream_weights(run_command):
    search = "-S all.scp -l * -i out.mlf -w networks/words.slf words.dict mono.list"
    for first_file in ("weights0", "proto"):
        with pytest.raises(VsrError, match="does not support two -H"):
            run_command(f"HVite -H {first_file} -H streams5/weighted {search}")


def test_herest_gives_a_repeated_state_the_right_likelihood_with_three_streams_only(
    htk_bin, task_directory
):
    """This fault of HTK is why the plan has a third stream."""
    likelihoods = []
    for script in ("TR 0", "SU 2 2 1", "SU 3 1 1 1"):
        (task_directory / "edit.hed").write_text(f"{script}\n")
        for line in (
            "HHEd -H mono4/hmmdefs -w edited edit.hed mono.list",
            "HERest -T 1 -H edited -M mono4 -I mono.mlf -S all.scp mono.list",
        ):
            log = run_htk_program(htk_bin, line.split(), task_directory)
        likelihoods.append(float(log.partition("average log prob per frame =")[2].split()[0]))
    assert likelihoods[2] == pytest.approx(likelihoods[0], rel=1e-5)
    assert likelihoods[1] != pytest.approx(likelihoods[0], rel=0.1)


def run_stream_plan(toy, engine):
    """Return the trainer, the clean system, and the result with noise in place of the audio."""
    vectors = load_toy_vectors(toy)
    rng = np.random.default_rng(0)
    noisy = {
        id_: np.hstack([each[:, :2], rng.normal(0, 9, each[:, 2:].shape)], dtype=np.float32)
        for id_, each in vectors.items()
    }
    no_video, no_audio = toy.sets["test"][:2]
    vectors[no_video][:, :2], vectors[no_audio][:, 2:] = 0, 0
    missing_streams = {no_video: "video", no_audio: "audio"}
    features = build_feature_set(
        vectors, stream_widths=STREAM_WIDTHS, missing_streams=missing_streams
    )
    with open_trainer(toy, features, OVERRIDES, engine) as (trainer, recipe):
        models, _ = trainer.train_models()
        system = trainer.decode_sets(models, recipe.decode)["words"]
        result = trainer.decode_condition("noise", build_feature_set(noisy), models, recipe.decode)
    return trainer, system, result


def test_plan_tunes_the_weights_of_each_condition_with_one_model(toy):
    trainer, system, noisy = run_stream_plan(toy, "builtin")
    directory = trainer.executor.directory
    models = read_models(directory / system.models.definitions)
    assert {state.streams for state in models.list_states()} == {((2, 3, 1), (1, 2, 2), (1, 1, 1))}
    global_floor = read_models(directory / "10_global_variance/vFloors").variance_floor
    assert models.variance_floor / global_floor == pytest.approx([10, 10, 1, 1, 1, 1], rel=1e-5)

    assert system.parameters.audio_weight > 0
    assert noisy.parameters["words"].audio_weight == 0
    for outputs in (trainer.context.outputs, noisy.outputs):
        counts = outputs.get_final_decodings()["test", "words"].score.counts
        assert counts.H - counts.I >= 0.9 * counts.N
    step_names = [step.name for step in trainer.executor.steps]
    assert len(set(step_names)) == len(step_names)
    (test_step,) = (step for step in trainer.executor.steps if step.name == "90_test_words")
    for command, stream, weight in zip(
        test_step.commands[2:], ("audio", "video"), "01", strict=True
    ):
        assert f"77_stream_weights/audio_{weight}" in command.argv
        assert f"75_test_set/test.no_{stream}.scp" in command.argv


def test_plan_agrees_with_htk(htk_bin, toy, tmp_path):
    trainer, _, _ = run_stream_plan(toy, "htk")
    commands = [command for step in trainer.executor.steps for command in step.commands]
    assert_agrees(replay_commands(commands, trainer.executor.directory, tmp_path / "replay"))
