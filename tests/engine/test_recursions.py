"""Training and decoding, compared with unoptimised reference implementations."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.engine_task import HTK_OUTPUT_DIRECTORY, create_random_models, sample_frames
from vsr_htk.engine.builtin.decoding import viterbi
from vsr_htk.engine.builtin.decoding.compilation import expand_network
from vsr_htk.engine.builtin.decoding.graph import build_state_graph
from vsr_htk.engine.builtin.decoding.minimisation import minimise_graph
from vsr_htk.engine.builtin.likelihoods import compute_log_likelihoods
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.training.accumulators import Accumulators
from vsr_htk.engine.builtin.training.forward_backward import accumulate_statistics
from vsr_htk.engine.recogniser import Recogniser
from vsr_htk.htk.dictionary import Pronunciation, read_dictionary
from vsr_htk.htk.models import read_model_list, read_models
from vsr_htk.htk.network import Arc, Network, read_network
from vsr_htk.htk.network_grammar import parse_grammar
from vsr_htk.htk.parameters import read_parameters
from vsr_htk.utils.errors import VsrError

seeds = st.integers(0, 10**6)
WORDS = {"x": ("a", "sp"), "y": ("b", "c", "sp"), "z": ("c", "a"), "S": ("sil",), "P": ("sp",)}


def pack_models(models):
    return PackedModels(models, {name: name for name in models.models})


def build_recogniser(models):
    dictionary = [Pronunciation(word, word, phones) for word, phones in WORDS.items()]
    return Recogniser.build(models, {name: name for name in models.models}, dictionary, "none")


def compute_log_density(state, vectors):
    variances = state.variances.astype(float)
    squares = (vectors[:, None].astype(float) - state.means) ** 2 / variances
    logs = np.log(state.weights) - (squares + np.log(2 * np.pi * variances)).sum(axis=2) / 2
    return np.logaddexp.reduce(logs, axis=1)


def concatenate_models(models, names):
    """Concatenate the models `names` into one HMM with only emitting states.

    Return its states, and its log entry, transition and exit probabilities.
    """
    states = [state for name in names for state in models.models[name].states]
    state_count = len(states)
    transitions = np.zeros((state_count + 1, state_count))
    incoming = np.eye(state_count + 1)[state_count]
    offset = 0
    for name in names:
        matrix = models.models[name].transitions.matrix.astype(float)
        model_slice = slice(offset, offset := offset + len(matrix) - 2)
        transitions[:, model_slice] += np.outer(incoming, matrix[0, 1:-1])
        transitions[model_slice, model_slice] += matrix[1:-1, 1:-1]
        incoming = incoming * matrix[0, -1]
        incoming[model_slice] += matrix[1:-1, -1]
    with np.errstate(divide="ignore"):
        return states, np.log(transitions[-1]), np.log(transitions[:-1]), np.log(incoming[:-1])


def run_reference_recursion(models, names, vectors, combine):
    """Return the total over paths under `combine`, the states, and per-state scores.

    The scores have shape (frame_count, state_count), and are forward plus backward log scores.
    """
    states, entries, transitions, exits = concatenate_models(models, names)
    emissions = np.array([compute_log_density(state, vectors) for state in states]).T
    alphas, betas = [entries + emissions[0]], [exits]
    for forward_emission, backward_emission in zip(emissions[1:], emissions[:0:-1], strict=True):
        alphas.append(combine.reduce(alphas[-1][:, None] + transitions, axis=0) + forward_emission)
        betas.append(combine.reduce(transitions + backward_emission + betas[-1], axis=1))
    return combine.reduce(alphas[-1] + exits), states, np.array(alphas) + betas[::-1]


@given(seeds, st.integers(1, 200), st.sampled_from([0, 1000]))
def test_mixture_likelihoods_are_exact_even_far_from_the_origin(seed, dimension, offset):
    rng = np.random.default_rng(seed)
    models = create_random_models(rng, "ab", dimension, max_component_count=20)
    models = models.replace_parts(
        {s: replace(s, means=s.means + offset) for s in models.list_states()}
    )
    packed, vectors = pack_models(models), sample_frames(rng, models, ["sil", "a", "b"])
    expected = [compute_log_density(state, vectors) for state in packed.states]
    assert compute_log_likelihoods(vectors, packed.gaussians)[0] == pytest.approx(
        np.array(expected), rel=1e-5
    )


@given(
    seeds,
    st.lists(st.sampled_from("xyz"), max_size=6),
    st.sampled_from([2, 150]),
    st.booleans(),
    st.sampled_from([1, 10**4, 10**7]),
)
def test_likelihood_and_occupancy_match_the_reference_forward_backward(
    seed, words, dimension, backwards, max_block_cell_count
):
    rng = np.random.default_rng(seed)
    models = create_random_models(rng, "abc", dimension, max_component_count=3, max_state_count=5)
    names = ["sil", *(phone for word in words for phone in WORDS[word]), "sil"]
    # Frames in the wrong order put the best path thousands of nats below each frame's best state.
    vectors = sample_frames(rng, models, names[::-1] if backwards else names) * (1 + 2 * backwards)
    packed = pack_models(models)
    accumulators = Accumulators(packed)
    model_indices = np.array([packed.indices[name] for name in names])
    batch = (vectors, np.array([0, len(vectors)]), model_indices, np.array([0, len(names)]))
    (log_likelihood,) = accumulate_statistics(
        *batch,
        packed.topology,
        packed.gaussians,
        packed.components,
        accumulators.statistics,
        max_block_cell_count,
        packed.stream_count,
        np.zeros((0, 0), np.float32),
    )

    total, states, path_scores = run_reference_recursion(models, names, vectors, np.logaddexp)
    occupancy = np.bincount(
        [packed.states.index(state) for state in states],
        np.exp(path_scores - total).sum(axis=0),
        len(packed.states),
    )
    assert log_likelihood == pytest.approx(total, rel=1e-6)
    assert accumulators.state_occupancy == pytest.approx(occupancy, rel=2e-3, abs=2e-3)


@given(seeds, st.floats(-5, 5))
def test_decoding_finds_the_best_sentence_of_the_grammar(seed, penalty):
    rng = np.random.default_rng(seed)
    models = create_random_models(rng, "abc", 2, max_component_count=2)
    vectors = sample_frames(rng, models, ["sil", *rng.choice(list("abc"), 3), "sil"])

    def compute_score(sentence):
        names = [phone for word in sentence for phone in WORDS[word]]
        return run_reference_recursion(models, names, vectors, np.maximum)[0] + penalty * len(
            sentence
        )

    sentences = ["".join(words) for words in product("S", "xyz", ["", *"xyz"], "S")]
    network = parse_grammar("$w = x | y | z; (S $w [$w] S)", "grammar").network()
    labels = build_recogniser(models).decoder(network).decode(vectors, 0.04, penalty=penalty)
    best = max(map(compute_score, sentences))
    assert compute_score([label.name for label in labels]) == pytest.approx(best)
    assert sum(label.score for label in labels) == pytest.approx(best, rel=1e-5)
    assert (labels[0].start, labels[-1].end) == (0, 400_000 * len(vectors))


@pytest.fixture(scope="module")
def triphones():
    models = read_models(HTK_OUTPUT_DIRECTORY / "cross5/hmmdefs")
    model_list = read_model_list(HTK_OUTPUT_DIRECTORY / "cross5/tied.list")
    return Recogniser.build(
        models, model_list, read_dictionary(HTK_OUTPUT_DIRECTORY / "phones.dict"), "cross-word"
    )


@pytest.mark.parametrize("model_labels", [False, True])
def test_a_long_input_searched_in_blocks_gives_the_same_labels(
    triphones, monkeypatch, model_labels
):
    vectors = read_parameters(HTK_OUTPUT_DIRECTORY / "all.fea").vectors
    decoder = triphones.decoder(
        read_network(HTK_OUTPUT_DIRECTORY / "bigram.slf"), model_labels=model_labels
    )
    expected_labels = decoder.decode(vectors, 0.02)
    monkeypatch.setattr(viterbi, "MAX_BLOCK_BYTES", 1000)
    monkeypatch.setattr(viterbi, "MIN_RECORD_CAPACITY", 0)
    block_labels = decoder.decode(vectors, 0.02)
    assert len(expected_labels) > 50
    assert [(*x[:3], x.word) for x in block_labels] == [(*x[:3], x.word) for x in expected_labels]
    assert [x.score for x in block_labels] == pytest.approx(
        [x.score for x in expected_labels], abs=1e-3
    )


def test_tied_states_are_shared_in_a_triphone_loop(triphones):
    network = expand_network(
        read_network(HTK_OUTPUT_DIRECTORY / "networks/phones.slf"), triphones.lexicon
    )
    graph = build_state_graph(network, triphones.models.topology, False)
    assert (minimise_graph(graph).states >= 0).sum() < (graph.states >= 0).sum()


def test_model_labels_cover_every_frame_and_name_their_words():
    rng = np.random.default_rng(0)
    models = create_random_models(rng, "abc", 20)
    vectors = sample_frames(rng, models, ["sil", "b", "c", "sil"])
    labels = build_recogniser(models).align("SyS", vectors, 0.01, model_labels=True)
    expected = [("sil", "S"), ("b", "y"), ("c", None), ("sp", None), ("sil", "S")]
    assert [(label.name, label.word) for label in labels] == expected
    ends = [label.end for label in labels]
    assert [0, *ends] == [*(label.start for label in labels), 100_000 * len(vectors)]


@pytest.mark.parametrize("frame_count", [0, 2])
def test_too_few_frames_give_no_labels(frame_count):
    models = create_random_models(np.random.default_rng(0), "abc", 2)
    assert build_recogniser(models).align("SS", np.zeros((frame_count, 2)), 0.04) is None


def test_aligning_an_empty_transcript_to_frames_gives_no_labels():
    models = create_random_models(np.random.default_rng(0), "abc", 2)
    assert build_recogniser(models).align([], np.zeros((5, 2)), 0.04) is None


@pytest.mark.parametrize(
    ("network", "vectors", "expected_message"),
    [
        (Network(("S", "P", "S"), (Arc(0, 1), Arc(1, 1), Arc(1, 2))), [[0, 0]], "loop of only"),
        (Network.from_word_sequence(["unknown"]), [[0, 0]], "unknown is not in the dictionary"),
        (Network.from_word_sequence("S"), [[0, 0, 0]], "need 2 values"),
        (Network.from_word_sequence("S"), [[0, np.nan]], "not finite"),
        (Network.from_word_sequence("S"), [[0, 1e30]], "far too large"),
        (Network(("S", "S"), (Arc(0, 1, 1e31),)), [[0, 0]], "language model scores must be under"),
    ],
)
def test_invalid_decoding_input_raises_an_error(network, vectors, expected_message):
    models = create_random_models(np.random.default_rng(0), "abc", 2)
    with pytest.raises(VsrError, match=expected_message):
        build_recogniser(models).decoder(network).decode(np.array(vectors), 0.04)
