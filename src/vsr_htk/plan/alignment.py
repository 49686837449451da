"""Forced alignment: choosing pronunciations, and timing every unit of a known transcript."""

from collections.abc import Sequence

from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.lang.contexts import Units
from vsr_htk.lang.silence import SIL
from vsr_htk.plan import commands
from vsr_htk.plan.context import (
    CONFIG_PATH,
    PlanContext,
    get_paths,
    plan_unseen_triphones,
)
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.steps import ModelPaths, Plan, PlanFile, Step


def build_realignment_step(
    context: PlanContext, name: str, subset: str, monophones: ModelPaths, scripts: Sequence[str]
) -> Step:
    """Return the step in which HVite chooses the pronunciation of each word of `subset`."""

    def format_numbered_dictionary(data: PlanData) -> str:
        # The output symbol identifies the pronunciation. Requesting model times instead (-m) can
        # stop HTK 3.4.1 with +8522 where `sp` is skipped.
        words = {word for utterance in data.get_utterances(subset) for word in utterance.words}
        entries = (
            Pronunciation(word, f"{word}.{number}", units + context.short_pause)
            for word in words
            for number, units in enumerate(context.lang.lexicon[word], 1)
        )
        silence_output = SIL if context.hmm.optional_silence else ""
        return context.format_dictionary(entries, silence_output=silence_output)

    labels = context.build_word_labels(name, subset)
    dictionary = context.build_data_file(
        f"{name}/dictionary", f"the {subset} words' pronunciations", format_numbered_dictionary
    )
    options = ("-a", "-I", labels.path)
    phases = commands.build_hvite(name, CONFIG_PATH, monophones, dictionary.path, scripts, options)
    title = f"Choose pronunciations in the {subset} set"
    return Step(name, title, (labels, dictionary), phases, kind="realign", subset=subset)


def plan_alignment(context: PlanContext, models: ModelPaths, subsets: Sequence[str]) -> Plan[None]:
    name, contexts = "80_alignment", context.hmm.contexts

    def list_pronunciations(data: PlanData) -> list[tuple[str, Units]]:
        utterances = (each for subset in subsets for each in data.get_utterances(subset))
        words = {word for utterance in utterances for word in utterance.words}
        return [(word, units) for word in words for units in context.lang.lexicon[word]]

    # A pause is `sil` here: HTK 3.4.1 can stop with +8522 on timing models across a skipped `sp`.
    dictionary = context.build_data_file(
        f"{name}/dictionary",
        "each pronunciation, with and without a pause after it",
        lambda data: context.format_dictionary(
            (
                Pronunciation(word, word, units + pause)
                for word, units in list_pronunciations(data)
                for pause in ((), (SIL,))
            ),
            silence_output=SIL,
        ),
    )
    config = PlanFile(f"{name}/config", context.render_template("config", contexts=contexts))
    files = [config, dictionary]
    if contexts != "none":
        files.append(
            context.build_data_file(
                f"{name}/needed.list",
                "the triphones that the words can need",
                lambda data: context.format_needed_models(
                    (units for _, units in list_pronunciations(data)), contexts
                ),
            )
        )
    yield Step(name, "Write the dictionary for alignment", tuple(files))
    if contexts != "none":
        models = yield from plan_unseen_triphones(
            context, "81_alignment_models", models, files[-1].path
        )

    for subset in subsets:
        name = f"90_{subset}_times"
        scripts = context.build_scripts(name, subset)
        labels = context.build_word_labels(name, subset)
        options = ("-a", "-m", "-I", labels.path)
        phases = commands.build_hvite(
            name, config.path, models, dictionary.path, get_paths(scripts), options
        )
        title = f"Align the {subset} set"
        yield Step(name, title, (*scripts, labels), phases, kind="align", subset=subset)
