"""The files that HVite recognises with: a network, its dictionary, and the models that it needs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.network import Network, format_network
from vsr_htk.lang.bigram import build_bigram_network
from vsr_htk.lang.contexts import Contexts, Units
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.networks import list_vocabulary, restrict_network
from vsr_htk.lang.silence import PAUSE, SENTENCE_END, SENTENCE_START, SIL
from vsr_htk.plan import commands
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.decode_settings import DecodeSettings, Task
from vsr_htk.plan.steps import Plan, PlanFile, Step
from vsr_htk.utils.errors import VsrError


class SearchFiles(NamedTuple):
    task: Task
    contexts: Contexts
    """The contexts that HVite expands."""
    config: str
    network: str
    dictionary: str
    needed_list: str
    vocabulary: tuple[str, ...] = ()
    word_network: Network | None = None
    """The content of `network`, if it is a language model."""


def plan_search(context: PlanContext, decode: DecodeSettings, task: Task) -> Plan[SearchFiles]:
    name, contexts = f"80_{task}_search{context.step_suffix}", context.hmm.contexts
    if task == "phones" and contexts != "none":
        # Each unit is a word of its own, so its contexts lie outside the word.
        contexts = "cross-word" if decode.phones.expand_contexts else "none"
    lang, network = context.lang, None
    has_model = task == "words" and lang.network is not None
    has_grammar = task == "words" and lang.grammar is not None
    tokens = (
        lang.grammar_words if has_grammar or has_model else _list_training_tokens(context, task)
    )
    lexicon = lang.lexicon if task == "words" else {unit: ((unit,),) for unit in tokens}

    if has_model:
        network, lexicon = _restrict_to_trained_units(context)
        tokens = list_vocabulary(network)
        description = "the language model's words whose units occur in training"
        source = PlanFile(
            f"{name}/network", format_network(network) if context.data else None, description
        )
    elif decode.get_search(task).grammar == "bigram":
        if context.data:
            network = build_bigram_network(_list_training_sentences(context.data, task))
        text = format_network(network) if network else None
        source = PlanFile(f"{name}/network", text, "a bigram of the training labels")
    elif has_grammar:
        source = PlanFile(f"{name}/grammar", lang.grammar)
    else:
        loop = context.render_template("loop.grammar", variable=task[:-1], tokens=tokens)
        description = f"the {'words' if task == 'words' else 'units'} seen in training"
        source = PlanFile(f"{name}/grammar", loop if tokens else None, description)

    search = SearchFiles(
        task,
        contexts,
        config=f"{name}/config",
        network=f"{name}/network",
        dictionary=f"{name}/dictionary",
        needed_list=f"{name}/needed.list",
        vocabulary=tuple(tokens),
        word_network=network,
    )
    config = PlanFile(search.config, context.render_template("config", contexts=contexts))
    silence_output = SIL if task == "phones" and decode.phones.score_silence else ""
    lexicon_files = _build_lexicon_files(context, search, lexicon, silence_output)
    needs_hparse = source.path != search.network
    phases = commands.build_hparse(name, source.path, search.network) if needs_hparse else ()
    yield Step(name, f"Build the network of {task}", (config, source, *lexicon_files), phases)
    return search


def _restrict_to_trained_units(context: PlanContext) -> tuple[Network, Lexicon]:
    """Return the language model's network and lexicon, without the units that training lacks."""
    lang, trained_units = context.lang, set(context.get_trained_units())
    assert lang.network is not None
    lexicon = {
        word: variants
        for word in lang.grammar_words
        if (variants := tuple(filter(trained_units.issuperset, lang.lexicon[word])))
    }
    if not (network := restrict_network(lang.network, lexicon)):
        raise VsrError(
            "decode.words.grammar has no sentence whose units all occur in the training set"
        )
    return network, lexicon


def _list_training_sentences(data: PlanData, task: Task) -> list[Sequence[str]]:
    return [
        utterance.words if task == "words" else data.get_units("train", utterance)
        for utterance in data.get_utterances("train")
    ]


def _list_training_tokens(context: PlanContext, task: Task) -> Sequence[str]:
    """Units with no example are left out: their flat-start models would match any frame."""
    if task == "phones":
        return context.get_trained_units()
    sentences = _list_training_sentences(context.data, task) if context.data else []
    return sorted({token for sentence in sentences for token in sentence})


def _build_lexicon_files(
    context: PlanContext,
    search: SearchFiles,
    lexicon: Mapping[str, tuple[Units, ...]],
    silence_output: str,
) -> list[PlanFile]:
    lang, is_words = context.lang, search.task == "words"
    entries = [(token, units) for token in search.vocabulary for units in lexicon.get(token, ())]
    description = "the words' pronunciations" if is_words else "the units seen in training"
    unscored_words = lang.unscored_words if is_words else ()
    has_pause = PAUSE in (lang.network.words if lang.network else lang.grammar or "")
    dictionary = context.format_dictionary(
        (
            Pronunciation(word, "" if word in unscored_words else word, units + context.short_pause)
            for word, units in entries
        ),
        (SENTENCE_START, SENTENCE_END, PAUSE) if has_pause else (SENTENCE_START, SENTENCE_END),
        silence_output,
    )
    files = [PlanFile(search.dictionary, dictionary if entries else None, description)]
    if context.hmm.contexts != "none":
        # Without expansion, each one-unit word needs the model that has no context.
        contexts = "word-internal" if search.contexts == "none" else search.contexts
        model_list = context.format_needed_models((units for _, units in entries), contexts)
        files.append(PlanFile(search.needed_list, model_list if entries else None, description))
    return files
