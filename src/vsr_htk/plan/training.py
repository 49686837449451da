"""The training plan: flat start, monophones, silences, realignment, triphones, tying, mixtures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.models import read_models
from vsr_htk.lang.silence import SIL, SP
from vsr_htk.plan import commands
from vsr_htk.plan.alignment import build_realignment_step
from vsr_htk.plan.context import CONFIG_PATH, TREES_PATH, PlanContext, build_edit_step, get_paths
from vsr_htk.plan.data import SEGMENTS, PlanData
from vsr_htk.plan.flat_start import LEXICON_UNITS, plan_flat_start
from vsr_htk.plan.model_labels import build_model_labels, build_model_sequences
from vsr_htk.plan.questions import build_questions, convert_questions
from vsr_htk.plan.rendering import format_lines, format_model_text
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.steps import ModelPaths, Plan, PlanFile, Step
from vsr_htk.plan.streams import build_stream_split_step, render_mixture_script
from vsr_htk.plan.user_scripts import plan_user_scripts
from vsr_htk.utils.files import read_text

Start = Literal["flat", "speech", "aligned"]
"""Without segments; from a uniform segmentation of the speech region; or from phoneme times."""
# The lips open before speech and close after it. One Gaussian per state cannot model that motion as
# well as rest, and would lose those frames to the first and last phonemes.
_SILENCE_MIXTURE_COUNTS = (2, 4)


class TrainedModels(NamedTuple):
    by_mixture_count: dict[int, ModelPaths]
    monophones: ModelPaths
    """The models that choose pronunciations."""

    @property
    def final(self) -> ModelPaths:
        return self.by_mixture_count[max(self.by_mixture_count)]


class _TrainingInputs(NamedTuple):
    labels: str
    scripts: Sequence[str]
    subset: str = "train"


type _ModelsAndInputs = tuple[ModelPaths, _TrainingInputs]


def plan_training(context: PlanContext, start: Start = "flat") -> Plan[TrainedModels]:
    hmm = context.hmm
    models, labels, scripts = yield from plan_flat_start(context)
    inputs = _TrainingInputs(labels, scripts)
    if start != "flat":
        models = yield from _plan_segment_training(context, models, start)
    models = yield from _finish_stage(context, "start", "19_start", models, inputs)
    models = yield from _plan_passes(hmm, "20_monophones", hmm.passes.monophones, models, inputs)
    models = yield from _finish_stage(context, "monophones", "29_monophones", models, inputs)
    models, inputs = yield from _plan_silence_models(context, models, inputs)
    monophones = models = yield from _finish_stage(context, "silence", "39_silence", models, inputs)
    if hmm.realign:
        models, inputs = yield from _plan_realignment(context, models, inputs)
        models = yield from _finish_stage(context, "realigned", "49_realigned", models, inputs)
    if hmm.contexts != "none":
        models, inputs = yield from _plan_triphones(context, models, inputs)
        edited = yield from _finish_stage(context, "triphones", "59_triphones", models, inputs)
        models = yield from _plan_tying(context, edited, edited.stats or models.stats, inputs)
        models = yield from _finish_stage(context, "tied", "69_tied", models, inputs)
    if context.has_separate_streams:
        name = "69_with_streams"
        yield build_stream_split_step(context, name, models)
        models = models._replace(definitions=f"{name}/hmmdefs")
        models = yield from _plan_passes(hmm, name, hmm.passes.mixtures, models, inputs)
    by_mixture_count = {1: models}
    for count in hmm.mixtures[1:]:
        name = f"70_mix{count:02}"
        script = PlanFile(f"{name}/mixtures.hed", render_mixture_script(context, count))
        yield build_edit_step(name, f"Split to {count} mixtures", models, script)
        models = models._replace(definitions=f"{name}/hmmdefs")
        models = yield from _plan_passes(hmm, name, hmm.passes.mixtures, models, inputs, count)
        models = yield from _finish_stage(context, f"mix{count}", name, models, inputs, count)
        by_mixture_count[count] = models
    return TrainedModels(by_mixture_count, monophones)


def _finish_stage(
    context: PlanContext,
    stage: str,
    prefix: str,
    models: ModelPaths,
    inputs: _TrainingInputs,
    mixture_count: int = 1,
) -> Plan[ModelPaths]:
    """Run the recipe's own scripts for `stage`, and the passes after them."""
    if not context.setup.scripts.get(stage):
        return models
    models = yield from plan_user_scripts(context, stage, prefix, models)
    prefix, pass_count = f"{prefix}_scripted", context.setup.settings.script_passes
    return (yield from _plan_passes(context.hmm, prefix, pass_count, models, inputs, mixture_count))


def _plan_passes(
    hmm: HmmSettings,
    prefix: str,
    pass_count: int,
    models: ModelPaths,
    inputs: _TrainingInputs,
    mixture_count: int = 1,
) -> Plan[ModelPaths]:
    # Always allowing for a doubling keeps these passes cached when a recipe adds a mixture count.
    next_count = next((count for count in hmm.mixtures if count > mixture_count), mixture_count)
    max_added = 1 if mixture_count == 1 else max(mixture_count, next_count - mixture_count)
    for number in range(1, pass_count + 1):
        name = f"{prefix}_pass{number}"
        yield Step(
            name,
            f"Re-estimate ({prefix[3:].replace('_', ' ')}, pass {number} of {pass_count})",
            phases=commands.build_herest(
                name, CONFIG_PATH, models, inputs.labels, inputs.scripts, max_added
            ),
            temporary_files=commands.list_accumulators(name, len(inputs.scripts)),
            kind="reestimate",
            subset=inputs.subset,
            mixture_count=mixture_count,
        )
        models = models._replace(definitions=f"{name}/hmmdefs")
    return models


def _plan_segment_training(
    context: PlanContext, models: ModelPaths, start: Start
) -> Plan[ModelPaths]:
    name = "15_timed"
    scripts = context.build_scripts(name, SEGMENTS)
    labels = context.build_data_file(
        f"{name}/labels.mlf",
        "the unit of each aligned segment",
        lambda data: format_mlf({each.name: each.words for each in data.get_utterances(SEGMENTS)}),
    )
    yield Step(name, "Segment the utterances by their alignments", (*scripts, labels))
    inputs = _TrainingInputs(labels.path, get_paths(scripts), SEGMENTS)
    hmm, pass_count = context.hmm, context.hmm.passes.timed
    for count in _SILENCE_MIXTURE_COUNTS if start == "speech" else ():
        if count <= hmm.mixtures[-1]:
            models = yield from _plan_passes(hmm, name, 1, models, inputs)
            name, pass_count = f"15_timed_sil{count}", max(pass_count - 1, 1)
            text = context.render_template(
                "silence_mixtures.hed", mixtures=count, states=hmm.silence_state_count
            )
            script = PlanFile(f"{name}/mixtures.hed", text)
            yield build_edit_step(name, f"Split `sil` to {count} mixtures", models, script)
            models = models._replace(definitions=f"{name}/hmmdefs")
    return (yield from _plan_passes(hmm, name, pass_count, models, inputs))


def _list_silence_arcs(hmm: HmmSettings) -> list[tuple[int, int]]:
    """Return the transitions that `sil` gains beyond its left-to-right ones."""
    first, last = 2, hmm.silence_state_count + 1
    states = range(first, last + 1)
    if hmm.silence == "ergodic":
        arcs = [(start, end) for start in states for end in states]
    else:
        arcs = [(first, last), (last, first)]
    return [(start, end) for start, end in arcs if end - start not in (0, 1)]


def _append_short_pause(path: Path) -> str:
    """Append to the file's text, which may tie parameters that a `ModelSet` cannot."""
    models = read_models(path).add_short_pause(SIL, SP).clone_model(SP, [SP])
    text = format_model_text(models)
    return read_text(path) + text[text.index("~h") :]


def _plan_silence_models(
    context: PlanContext, models: ModelPaths, inputs: _TrainingInputs
) -> Plan[_ModelsAndInputs]:
    name, hmm = "30_silence", context.hmm
    model_names = [*context.lang.units, SIL, *context.short_pause]
    model_list = PlanFile(f"{name}/models.list", format_lines(model_names), LEXICON_UNITS)
    labels = build_model_labels(context, name, "none", hmm.short_pause)
    files, source = [model_list, labels], models.definitions
    if hmm.short_pause:
        files.append(
            context.build_data_file(
                f"{name}/with_sp",
                "the monophones, and `sp` as a copy of the centre state of `sil`",
                lambda data: _append_short_pause(data.work_directory / models.definitions),
            )
        )
        source = files[-1].path
    text = context.render_template(
        "silence.hed",
        arcs=_list_silence_arcs(hmm),
        short_pause=hmm.short_pause,
        centre=2 + hmm.silence_state_count // 2,
    )
    script, title = PlanFile(f"{name}/silence.hed", text), "Fix the silence models"
    yield build_edit_step(name, title, ModelPaths(source, model_list.path), script, *files)
    edited = ModelPaths(f"{name}/hmmdefs", model_list.path)
    inputs = inputs._replace(labels=labels.path)
    return (yield from _plan_passes(hmm, name, hmm.passes.silence, edited, inputs)), inputs


def _plan_realignment(
    context: PlanContext, models: ModelPaths, inputs: _TrainingInputs
) -> Plan[_ModelsAndInputs]:
    yield build_realignment_step(context, "40_realign", "train", models, inputs.scripts)
    name, hmm = "41_realigned", context.hmm
    scripts = context.build_scripts(name, "train")
    labels = build_model_labels(context, name, "none", hmm.short_pause)
    yield Step(name, "Write labels with the chosen pronunciations", (*scripts, labels))
    inputs = _TrainingInputs(labels.path, get_paths(scripts))
    return (yield from _plan_passes(hmm, name, hmm.passes.realigned, models, inputs)), inputs


def _plan_triphones(
    context: PlanContext, models: ModelPaths, inputs: _TrainingInputs
) -> Plan[_ModelsAndInputs]:
    name, hmm, units = "50_triphones", context.hmm, context.lang.units

    def format_triphone_list(data: PlanData) -> str:
        sequences = build_model_sequences(context, data, hmm.contexts, hmm.short_pause).values()
        triphones = {model for sequence in sequences for model in sequence}
        # Without a model, a word that holds a unit with no example would stop HHEd with +2662.
        return format_lines(sorted(triphones | set(units) - set(context.get_trained_units())))

    model_list = context.build_data_file(
        f"{name}/models.list", "the triphones of the training labels", format_triphone_list
    )
    labels = build_model_labels(context, name, hmm.contexts, hmm.short_pause)
    text = context.render_template("triphones.hed", triphones=model_list.path, units=units)
    script = PlanFile(f"{name}/triphones.hed", text, LEXICON_UNITS)
    title = "Clone the monophones as triphones"
    yield build_edit_step(name, title, models, script, model_list, labels)
    models = ModelPaths(f"{name}/hmmdefs", model_list.path)
    inputs = inputs._replace(labels=labels.path)
    return (yield from _plan_passes(hmm, name, hmm.passes.triphones, models, inputs)), inputs


def _plan_tying(
    context: PlanContext, models: ModelPaths, stats: str | None, inputs: _TrainingInputs
) -> Plan[ModelPaths]:
    name, hmm, lang = "60_tie", context.hmm, context.lang
    if hmm.tying.questions:
        questions = convert_questions(
            context.setup.questions, lang.unit_symbols, hmm.tying.questions
        )
    else:
        questions = build_questions(lang.units, lang.classes)
    text = context.render_template(
        "tree.hed",
        outlier_threshold=hmm.tying.outlier_threshold,
        split_threshold=hmm.tying.split_threshold,
        stats=stats,
        questions=questions,
        units=context.get_trained_units(),
        states=context.max_state_count,
        state_counts=context.state_counts,
        trees=TREES_PATH,
    )
    script = PlanFile(f"{name}/tree.hed", text, "the units seen in training")
    yield build_edit_step(name, "Tie states by decision trees", models, script)
    models = models._replace(definitions=f"{name}/hmmdefs")
    return (yield from _plan_passes(hmm, "61_tied", hmm.passes.tied, models, inputs))
