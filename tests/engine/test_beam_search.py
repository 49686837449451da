"""The beam search, compared with HVite and with token passing over the unminimised graph."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.engine_agreement import Agreement
from support.engine_task import HTK_OUTPUT_DIRECTORY, create_random_models, run_htk_program
from vsr_htk.engine.builtin.decoding import compilation
from vsr_htk.engine.builtin.decoding.graph import build_state_graph
from vsr_htk.engine.builtin.decoding.minimisation import share_context_classes
from vsr_htk.engine.builtin.likelihoods import compute_log_likelihoods
from vsr_htk.engine.recogniser import Recogniser
from vsr_htk.htk.dictionary import Pronunciation, format_dictionary
from vsr_htk.htk.labels import read_mlf
from vsr_htk.htk.models import read_model_list, read_models
from vsr_htk.htk.network import Arc, Network, write_network
from vsr_htk.htk.parameters import read_parameters
from vsr_htk.utils.errors import VsrError

MODEL_ARGUMENTS = {
    "none": "-C config -H random.mmf {} mono.list",
    "word-internal": "-C internal.config -H internal5/hmmdefs {} internal5/tied.list",
    "cross-word": "-C cross.config -H cross5/hmmdefs {} cross5/tied.list",
}


def create_random_bigram(rng, word_count):
    """Return a dictionary, and a network with a null back-off node."""
    words = [f"w{index}" for index in range(word_count)]
    dictionary = [Pronunciation(word, "", ("sil",)) for word in ("START", "END")]
    for word in words + words[::3]:
        phones = rng.choice(["pa", "pb", "pc"], rng.integers(1, 5)).tolist()
        dictionary.append(Pronunciation(word, word, (*phones, "sp")))
    nodes = ("START", *words, None, "END")
    arcs = [
        Arc(start, end, -3 * rng.random())
        for start, end in product(range(len(nodes) - 1), range(1, len(nodes)))
        if bool(nodes[start]) != bool(nodes[end]) or (nodes[start] and rng.random() < 0.2)
    ]
    return list(dict.fromkeys(dictionary)), Network(nodes, tuple(arcs))


def build_triphone_recogniser(dictionary):
    models = read_models(HTK_OUTPUT_DIRECTORY / "cross5/hmmdefs")
    model_list = read_model_list(HTK_OUTPUT_DIRECTORY / "cross5/tied.list")
    return Recogniser.build(models, model_list, dictionary, "cross-word")


def compute_reference_score(graph, likelihoods, penalty, scale, beam):
    """Return the score that reaches the end node, node 1, or -inf."""
    states, labels, sources, targets, log_transitions, scores = graph
    weights = log_transitions + scale * scores.astype(float)
    is_emitting, depths = states >= 0, np.zeros(len(states), int)
    # A null node is processed after its predecessors, which have a smaller depth.
    depths[~is_emitting], null_arcs = 1, ~is_emitting[targets]
    while (depths[targets] <= depths[sources])[null_arcs].any():
        np.maximum.at(depths, targets[null_arcs], depths[sources[null_arcs]] + 1)
    penalties = penalty * ((labels >= 0) & (labels % 2 == 0))
    tokens, threshold = np.full(len(states), -np.inf), -np.inf
    tokens[0] = 0
    for frame in range(-1, likelihoods.shape[1]):
        emitted = np.full(len(states), -np.inf)
        if frame >= 0:
            is_live = is_emitting & (tokens > threshold)
            emitted[is_live] = tokens[is_live] + likelihoods[states[is_live], frame]
            tokens[:], threshold = -np.inf, emitted.max() - (beam or np.inf)
        for depth in np.unique(depths):
            if depth:
                emitted = np.where(tokens > threshold, tokens + penalties, -np.inf)
            arcs = depths[sources] == depth
            np.maximum.at(tokens, targets[arcs], emitted[sources[arcs]] + weights[arcs])
    return tokens[1] if tokens[1] > threshold else -np.inf


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0, 8, 12, 20]), st.floats(-3, 3))
def test_minimised_search_prunes_the_same_paths_as_plain_token_passing(seed, beam, penalty):
    rng = np.random.default_rng(seed)
    dictionary, network = create_random_bigram(rng, 12)
    recogniser = build_triphone_recogniser(
        entry._replace(output=entry.word) for entry in dictionary
    )
    vectors = read_parameters(HTK_OUTPUT_DIRECTORY / "all.fea").vectors[rng.integers(900) :][:40]
    labels = recogniser.decoder(network).decode(vectors, 0.02, penalty=penalty, scale=2, beam=beam)

    models = compilation.expand_network(network, recogniser.lexicon)
    graph = build_state_graph(models, recogniser.models.topology, False)
    likelihoods = compute_log_likelihoods(vectors.copy(), recogniser.models.gaussians)[0]
    expected = compute_reference_score(graph, likelihoods, penalty, 2, beam)
    actual = sum(label.score for label in labels) if labels else -np.inf
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("contexts", MODEL_ARGUMENTS)
@pytest.mark.parametrize(
    "search",
    [
        "-a -I words.mlf words.dict",
        "-w networks/words.slf -p -5 words.dict",
        "-w random.slf -p 2.5 -s 2 random.dict",
        "-w random.slf -p -1 -s 3 random.dict",
    ],
)
def test_beam_gives_the_labels_of_hvite_and_loses_the_same_utterances(
    htk_bin, task_directory, run_command, contexts, search
):
    dictionary, network = create_random_bigram(np.random.default_rng(0), 40)
    (task_directory / "random.dict").write_text(format_dictionary(dictionary))
    write_network(task_directory / "random.slf", network)
    agreement = Agreement()
    for beam in (3, 5, 8, 12, 20):
        line = f"HVite -t {beam} -S all.scp -l * -i {{}} {MODEL_ARGUMENTS[contexts].format(search)}"
        run_command(line.format("actual.mlf"))
        run_htk_program(htk_bin, line.format("expected.mlf").split(), task_directory)
        agreement.compare_files(
            "labels", task_directory / "actual.mlf", task_directory / "expected.mlf"
        )
    assert agreement.matches["times"] > 23 and not agreement.mismatches
    assert agreement.errors["scores"] < 1e-4


def test_an_utterance_that_the_beam_loses_has_no_entry(task_directory, run_command):
    arguments = MODEL_ARGUMENTS["none"].format("-w networks/words.slf -p -5 words.dict")
    log = run_command(f"HVite -t 8 -S all.scp -l * -i out.mlf {arguments}")
    # HVite 3.4.1 keeps the same number.
    assert len(read_mlf(task_directory / "out.mlf")) == 8
    assert log.count("No tokens survived") == 16


@pytest.mark.parametrize("search", ["-a -I words.mlf", "-w networks/words.slf -p -5"])
def test_a_pronunciation_without_models_matches_hvite(htk_bin, task_directory, run_command, search):
    with (task_directory / "words.dict").open("a") as file:
        file.write("START []\nEND []\n")
    line = "HVite -S all.scp -l * -i {} " + MODEL_ARGUMENTS["none"].format(f"{search} words.dict")
    run_command(line.format("actual.mlf"))
    run_htk_program(htk_bin, line.format("expected.mlf").split(), task_directory)
    agreement = Agreement()
    agreement.compare_files(
        "labels", task_directory / "actual.mlf", task_directory / "expected.mlf"
    )
    assert agreement.matches["times"] and not agreement.mismatches


def test_a_pronunciation_without_models_takes_no_frame():
    models = create_random_models(np.random.default_rng(0), "a", 2, max_state_count=1)
    dictionary = [Pronunciation("S", "S", phones) for phones in (("sil",), ())]
    recogniser = Recogniser.build(
        models,
        {n: n for n in models.models},
        [*dictionary, Pronunciation("x", "x", ("a",))],
        "none",
    )
    labels = recogniser.align("SxS", np.zeros((1, 2)), 0.01)
    assert [label[:3] for label in labels] == [("S", 0, 0), ("x", 0, 10**5), ("S", 10**5, 10**5)]


def test_the_first_of_two_homophones_is_recognised():
    dictionary, _ = create_random_bigram(np.random.default_rng(0), 0)
    dictionary += [Pronunciation(word, word, ("pa", "pb", "sp")) for word in ("one", "two")]
    network = Network(
        ("START", "one", "two", "END"), tuple(Arc(*arc) for arc in [(0, 1), (0, 2), (1, 3), (2, 3)])
    )
    vectors = read_parameters(HTK_OUTPUT_DIRECTORY / "all.fea").vectors[:40]
    for model_labels in (False, True):
        decoder = build_triphone_recogniser(dictionary).decoder(network, model_labels=model_labels)
        names = {
            name for label in decoder.decode(vectors, 0.02) for name in (label.name, label.word)
        }
        assert "one" in names and "two" not in names


def test_an_extreme_outlier_does_not_affect_later_labels():
    dictionary, network = create_random_bigram(np.random.default_rng(0), 12)
    decoder = build_triphone_recogniser(dictionary).decoder(network)
    vectors = read_parameters(HTK_OUTPUT_DIRECTORY / "all.fea").vectors[:400].copy()
    expected = [label[:3] for label in decoder.decode(vectors, 0.02)[-10:]]
    vectors[5] = 1e7
    assert [label[:3] for label in decoder.decode(vectors, 0.02)[-10:]] == expected


def test_words_share_the_context_classes_of_the_back_off_node():
    dictionary, network = create_random_bigram(np.random.default_rng(0), 60)
    models = compilation.expand_network(network, build_triphone_recogniser(dictionary).lexicon)
    assert len(share_context_classes(models).sources) < len(models.sources)


def test_an_oversized_network_is_refused(monkeypatch):
    monkeypatch.setattr(compilation, "MAX_NETWORK_SIZE", 100)
    monkeypatch.setattr(compilation, "_INITIAL_CAPACITY_PER_WORD", 1)
    dictionary, network = create_random_bigram(np.random.default_rng(0), 12)
    with pytest.raises(VsrError, match="limit is 100 in all"):
        build_triphone_recogniser(dictionary).decoder(network)


def test_a_missing_triphone_is_named():
    dictionary = [Pronunciation("x", "x", ("pa", "pb"))]
    with pytest.raises(VsrError, match=r"the model pa\+pb is required"):
        build_triphone_recogniser(dictionary).decoder(Network.from_word_sequence("x"))
