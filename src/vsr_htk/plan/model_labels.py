"""The model labels of the training utterances, which HERest reads."""

from vsr_htk.htk.labels import format_mlf
from vsr_htk.lang.contexts import Contexts, build_label_sequence
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.steps import PlanFile


def build_model_sequences(
    context: PlanContext, data: PlanData, contexts: Contexts, short_pause: bool
) -> dict[str, list[str]]:
    sequences = {}
    for each in data.get_utterances("train"):
        names = build_label_sequence(data.get_pronunciations("train", each), contexts, short_pause)
        if context.hmm.optional_silence:
            starts_silent, ends_silent = data.get_edge_silences(each)
            # The tee model `sp` must not be last.
            names = names[0 if starts_silent else 1 : None if ends_silent else -1 - short_pause]
        sequences[each.name] = names
    return sequences


def build_model_labels(
    context: PlanContext, directory: str, contexts: Contexts, short_pause: bool
) -> PlanFile:
    return context.build_data_file(
        f"{directory}/labels.mlf",
        "the models of each training utterance",
        lambda data: format_mlf(build_model_sequences(context, data, contexts, short_pause)),
    )
