"""What a finished decoding plan reports about its language model, beam and adaptation."""

from collections.abc import Mapping
from typing import Any

from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.bigram import BackoffBigram
from vsr_htk.lang.coverage import measure_coverage
from vsr_htk.lang.word_grammar import WordGrammar
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.decoding import FinalSystem
from vsr_htk.plan.step_outputs import PlanOutputs
from vsr_htk.utils.messages import format_truncated_list


def summarise_language_model(
    context: PlanContext, systems: Mapping[Task, FinalSystem], grammar: WordGrammar | None
) -> dict[str, Any] | None:
    """Return the value of `language_model` in results.json, or None if no words were decoded."""
    if "words" not in systems or context.data is None:
        return None
    search, source = systems["words"].search, grammar and grammar.source
    bigram = BackoffBigram.from_network(search.word_network) if search.word_network else None
    vocabulary = set(search.vocabulary)
    references = {
        subset: context.data.get_references(subset, "words").values()
        for subset, task in context.outputs.get_final_decodings()
        if task == "words"
    }
    kind = "grammar" if grammar else "bigram" if search.word_network else "loop"
    return {
        "kind": source.format if source else kind,
        "vocabulary": len(vocabulary),
        "sets": {
            subset: measure_coverage(sentences, vocabulary, bigram)._asdict()
            for subset, sentences in references.items()
        },
    }


def _list_adaptation_notes(outputs: PlanOutputs) -> list[str]:
    final_decodings, notes = outputs.get_final_decodings(), []
    if changes := [
        f"{subset} {task} from {result.score.counts.accuracy:.1f}% to "
        f"{final_decodings[subset, task].score.counts.accuracy:.1f}%"
        for (subset, task), result in outputs.get_unadapted_decodings().items()
    ]:
        notes.append(
            f"Unsupervised speaker adaptation changed the accuracy of {', '.join(changes)}. "
            "The model file is not adapted."
        )
    return notes + [
        f"{subset.capitalize()} speakers that were not adapted, for too few frames "
        f"(decode.adaptation.min_frames) or a constant feature: {format_truncated_list(speakers)}."
        for subset, speakers in outputs.unadapted_speakers.items()
        if speakers
    ]


def list_decoding_notes(
    context: PlanContext, systems: Mapping[Task, FinalSystem], grammar: WordGrammar | None
) -> list[str]:
    """Return what a reader of the scores must know about adaptation, the search and the beam."""
    notes = _list_adaptation_notes(context.outputs)
    if grammar and (source := grammar.source):
        name, vocabulary = source.path.name, set(systems["words"].search.vocabulary)
        if source.format == "text":
            notes.append(f"{name} was read as text, and a back-off bigram was estimated from it.")
        elif (source.order or 0) > 2:
            notes.append(
                f"{name} is a {source.order}-gram model. Only its unigrams and bigrams were used, "
                "as HVite has no longer histories."
            )
        untrained_words = [word for word in grammar.words if make_symbol(word) not in vocabulary]
        for words, cause in (
            (source.missing_words, "have no pronunciation"),
            ([*source.unmodelled_words, *untrained_words], "need a unit with no training example"),
        ):
            if words:
                notes.append(
                    f"Words of {name} that {cause} were left out ({len(words)}): "
                    f"{format_truncated_list(words)}."
                )
    sentences = grammar.source.corpus_sentences if grammar and grammar.source else ()
    text_sentences = {tuple(map(make_symbol, words)) for words in sentences}
    for (subset, task), result in context.outputs.get_final_decodings().items():
        utterances = context.data.get_utterances(subset) if context.data and task == "words" else []
        if match_count := sum(utterance.words in text_sentences for utterance in utterances):
            notes.append(
                f"The language model's text contains {match_count} of the {len(utterances)} "
                f"{subset} transcripts, so the {subset} scores are optimistic."
            )
        if result.redecoded:
            notes.append(
                f"{subset.capitalize()} utterances that decode.{task}.beam lost, and that were "
                f"decoded again without it: {len(result.redecoded)}."
            )
    return notes
