"""CMLLR: the estimate, its files, and the plan of unsupervised speaker adaptation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from support.engine_agreement import assert_agrees, read_script_commands, replay_commands
from support.engine_task import create_random_models, sample_frames
from support.toy_corpus import DIMENSION, ToyCorpus
from vsr_htk.engine.adaptation import compute_state_occupancies, estimate_feature_transform
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.htk.transforms import (
    FeatureTransform,
    format_transform,
    read_transform,
    split_into_blocks,
)
from vsr_htk.plan.decode_settings import AdaptationSettings
from vsr_htk.plan.transform_blocks import choose_block_sizes, list_block_sizes
from vsr_htk.utils.errors import InputError, VsrError

MODEL_NAMES = ["sil", "a", "b", "sp", "c", "a", "sil"]
ADAPTATION = {
    "decode.adaptation": {"kind": "cmllr", "passes": 2, "block_size": 3, "min_frames": 60},
    "decode.words.beam": 40,
    "hmm.contexts": "cross-word",
}
ESTIMATION = "HERest -C full.config -H floored/random.mmf -u a -h *_%/* -J classes -K out xf"
ESTIMATION_INPUTS = "-S speakers.scp -I mono.mlf mono.list"


@pytest.fixture(scope="module")
def packed():
    models = create_random_models(np.random.default_rng(0), "abc", 3, max_component_count=2)
    return PackedModels(models, {name: name for name in models.models})


def sample_utterances(packed, count, matrix, bias):
    """Return utterances that `matrix` and `bias` map to samples from the models."""
    rng, inverse = np.random.default_rng(1), np.linalg.inv(matrix)
    samples = (sample_frames(rng, packed.source, MODEL_NAMES) for _ in range(count))
    return [((vectors - bias) @ inverse.T, MODEL_NAMES) for vectors in samples]


def test_estimate_recovers_a_planted_transform(packed):
    matrix, bias = (
        np.array([[1.3, 0.3, 0], [-0.2, 0.8, 0], [0, 0, 0.7]]),
        np.array([0.5, -0.4, 0.3]),
    )
    utterances = sample_utterances(packed, 60, matrix, bias)
    transform = estimate_feature_transform(packed, utterances, max_block_size=2, pass_count=6)
    assert transform.block_sizes == (2, 1)
    assert transform.matrix == pytest.approx(matrix, abs=0.1)
    assert transform.bias == pytest.approx(bias, abs=0.1)


@pytest.mark.parametrize("cause", ["no path", "constant vectors"])
def test_estimate_is_the_identity_without_evidence(packed, cause):
    ((vectors, names),) = sample_utterances(packed, 1, 2 * np.eye(3), 1)
    vectors = {"no path": vectors[:2], "constant vectors": np.ones_like(vectors)}.get(
        cause, vectors
    )
    transform = estimate_feature_transform(packed, [(vectors, names)])
    assert np.c_[transform.matrix, transform.bias] == pytest.approx(np.eye(3, 4), abs=1e-4)


def test_state_occupancies_sum_to_one_in_each_frame(packed):
    ((vectors, names),) = sample_utterances(packed, 1, np.eye(3), 0)
    occupancies = compute_state_occupancies(packed, vectors, names)
    assert occupancies.sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert packed.states[occupancies[0].argmax()] is packed.source.models["sil"].states[0]
    assert compute_state_occupancies(packed, vectors[:2], names) is None


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 1000))
def test_transform_file_round_trip(tmp_path_factory, dimension, max_block_size, seed):
    rng, sizes = np.random.default_rng(seed), split_into_blocks(dimension, max_block_size)
    assert sum(sizes) == dimension and max(sizes) <= max_block_size
    matrix = block_diag(*(rng.normal(size=(size, size)) for size in sizes))
    expected = FeatureTransform(matrix, rng.normal(size=dimension), sizes)
    path = tmp_path_factory.getbasetemp() / "speaker.cmllr"
    path.write_text(format_transform(path.name, "global", expected))
    base_class, actual = read_transform(path, dimension)
    assert (base_class, actual.block_sizes) == ("global", sizes)
    assert np.c_[actual.matrix, actual.bias] == pytest.approx(
        np.c_[matrix, expected.bias], rel=1e-5
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("CMLLR", "MLLRMEAN", "line 5.*only HTK itself"),
        ("<VECSIZE> 2", "<VECSIZE> 3", "the models have 2"),
        ("<BLOCKINFO> 1 2", "<BLOCKINFO> 1 1", "sum to 2"),
        ("<XFORM> 2 2", "<XFORM> 2 2 1", "must have the shape"),
        ("1.000000e+00", "0", "singular"),
        ("<CLASSXFORM> 1 1", "", "expected <CLASSXFORM>"),
    ],
)
def test_invalid_transform_file_is_rejected(tmp_path, old, new, cause):
    text = format_transform("x", "global", FeatureTransform.create_identity(2))
    (tmp_path / "x").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_transform(tmp_path / "x", 2)


@pytest.mark.parametrize(
    ("file_name", "old", "new", "message"),
    [
        ("full.config", "CMLLR", "MLLRMEAN", "does not support TRANSKIND = MLLRMEAN"),
        ("full.config", "SPLITTHRESH = 300", 'BLOCKSIZE = "IntVec 1 2"', "sum to 3"),
        ("classes/global", "mix[1-8]", "mix[1-2]", "not one class of all components"),
        ("speakers.scp", "speaker_", "speaker", "finds no speaker"),
    ],
)
def test_invalid_estimation_input_is_rejected(
    task_directory, run_command, file_name, old, new, message
):
    path = task_directory / file_name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(VsrError, match=message):
        run_command(f"{ESTIMATION} {ESTIMATION_INPUTS}")


@pytest.mark.parametrize(
    ("frame_count", "columns", "expected"),
    [
        (400, [0, 1, 2], (3,)),
        (250, [0, 1, 2], (1, 1, 1)),
        (200, [0, 1, 2], None),
        (400, [0, 1, 1], (1, 1, 1)),
        (400, [0, 1, 3], None),
    ],
    ids=["enough", "few frames", "too few frames", "duplicate column", "constant column"],
)
def test_block_sizes_follow_the_speaker_data(frame_count, columns, expected):
    vectors = np.random.default_rng(0).normal(5, [1, 1, 1, 0], (frame_count, 4))[:, columns]
    assert choose_block_sizes(np.split(vectors, 2), 3, AdaptationSettings()) == expected


@given(st.integers(1, 1250), st.integers(1, 50))
def test_block_sizes_fit_in_an_htk_string(dimension, max_block_size):
    sizes = list_block_sizes(dimension, max_block_size)
    assert sum(sizes) == dimension
    assert len(f"IntVec {len(sizes)} {' '.join(map(str, sizes))}") < 255
    assert dimension > 120 or max(sizes) <= max_block_size


@pytest.fixture
def corpus(tmp_path, empty_pages):
    """The test speakers have shifted features, and from no usable frames to enough for blocks."""
    corpus = ToyCorpus.create_standard(tmp_path)
    texts = [corpus.rows[id_] for id_ in corpus.sets["train"]]
    corpus.sets["test"] = []
    for speaker, count in {"Zoë_100%": 12, "a*b": 2, "one": 1, "none": 1}.items():
        for number, text in enumerate(texts[:count]):
            id_ = f"{speaker}/new{number}"
            corpus.add(id_, text, "test", frames=2 if speaker == "none" else None)
            path = corpus.get_vector_path(id_)
            np.save(path, np.load(path) * 0.6 + np.resize([2, -2], DIMENSION))
    return corpus


def test_adaptation_improves_shifted_speakers_without_their_references(corpus):
    run = corpus.train(ADAPTATION)
    for task in ("words", "phones"):
        before, after = (run.results[key]["test"][task] for key in ("unadapted_scores", "scores"))
        assert after["accuracy"] > before["accuracy"] + 5
    notes = " ".join(run.results["notes"])
    assert "adaptation changed the accuracy" in notes and "feature: none, one." in notes
    paths = sorted(run.directory.glob("htk/96_test_adapt2_transforms/*.cmllr"))
    transforms = [read_transform(path, DIMENSION)[1] for path in paths]
    assert [each and each.block_sizes for each in transforms] == [(3, 3), (1,) * 6, None, None]

    corpus.rows |= dict.fromkeys(corpus.sets["test"], "bee")
    other_run = corpus.train(ADAPTATION, out="other", cache=run.directory / "cache")
    assert other_run.results["scores"]["test"] != run.results["scores"]["test"]
    for name in ("hypotheses/test.words.txt", paths[0].relative_to(run.directory)):
        assert (other_run.directory / name).read_text() == (run.directory / name).read_text()


@pytest.mark.parametrize(
    "overrides",
    [
        {"hmm.units": "words", "hmm.states": 4, "hmm.optional_silence": True},
        {"decode.words.grammar": "none", "decode.phones.score_silence": True},
    ],
    ids=["optional silence", "phones only"],
)
def test_adaptation_labels_fit_other_searches(corpus, engine, overrides):
    settings = {"hmm.mixtures": 1, "split.dev": 0, "decode.adaptation.passes": 1}
    run = corpus.train({"decode.adaptation.kind": "cmllr"} | settings | overrides, engine=engine)
    directory = run.directory / "htk/96_test_adapt1_transforms"
    log = (directory / "HERest.1.log").read_text()
    assert log.count("Utterance prob per frame") == 12 and "WARNING" not in log
    assert read_transform(directory / "s000001.cmllr", DIMENSION)[1].block_sizes == (DIMENSION,)


def test_adaptation_is_refused_with_separate_streams(corpus):
    with pytest.raises(VsrError, match=r"decode.adaptation needs `hmm.streams: concatenated`"):
        corpus.train(ADAPTATION | {"features.sets": "files+mfcc"})


def test_adaptation_plan_agrees_with_htk(htk_bin, corpus, tmp_path):
    directory = corpus.train(ADAPTATION, engine="htk").directory / "htk"
    commands = read_script_commands(directory / "run.sh")
    kept_kinds = ("accumulators", "network", "transform")
    agreement = replay_commands(commands, directory, tmp_path / "replay", kept_kinds)
    assert_agrees(agreement)
    assert agreement.matches["blocks"] and agreement.errors["transforms"]
