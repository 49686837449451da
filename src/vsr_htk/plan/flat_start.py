"""The first steps of training: the lists of data, the prototypes and the flat start."""

from dataclasses import replace

import numpy as np

from vsr_htk.htk.models import ModelSet, read_models
from vsr_htk.plan import commands
from vsr_htk.plan.context import CONFIG_PATH, PlanContext, get_paths
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.lang import Lang
from vsr_htk.plan.model_labels import build_model_labels
from vsr_htk.plan.rendering import format_lines, format_model_text
from vsr_htk.plan.steps import ModelPaths, Plan, PlanFile, Step

LEXICON_UNITS = "the units that the lexicon uses"
SYMBOLS_PATH = "00_setup/symbols.txt"


def plan_flat_start(context: PlanContext) -> Plan[tuple[ModelPaths, str, list[str]]]:
    """Return the models, and the paths of the training labels and script files."""
    if context.setup.is_customised and (step := context.setup.build_user_files_step()).files:
        yield step
    scripts = context.build_scripts("00_setup", "train")
    labels = build_model_labels(context, "00_setup", "none", short_pause=False)
    full_script = context.build_data_file(
        "00_setup/train.scp",
        "the training parameter files",
        lambda data: format_lines(each.path for each in data.get_utterances("train")),
    )
    config = PlanFile(CONFIG_PATH, context.render_template("config", contexts=None))
    proto = _build_prototype(context, "00_setup", context.hmm.states)
    files = [config, proto, full_script, *scripts, labels]
    if symbols := _format_symbols(context.lang):
        files.append(PlanFile(SYMBOLS_PATH, symbols, "the words and units that HTK cannot spell"))
    yield Step("00_setup", "List the training data", tuple(files))

    step_names: dict[int, str] = {}
    for state_count in dict.fromkeys((context.hmm.states, *sorted(context.state_counts.values()))):
        name, title = "10_global_variance", "Compute the global mean and variance"
        if step_names:
            name, title = f"10_states{state_count:02}", f"{title} for {state_count} states"
            proto = _build_prototype(context, f"09_states{state_count:02}", state_count)
            yield Step(
                f"09_states{state_count:02}", f"Write a {state_count}-state prototype", (proto,)
            )
        floor, step_names[state_count] = context.hmm.variance_floor, name
        phases = commands.build_hcompv(name, CONFIG_PATH, floor, full_script.path, proto.path)
        yield Step(name, title, phases=phases)

    def clone_prototypes(data: PlanData) -> str:
        prototypes = {
            count: read_models(data.work_directory / name / "proto").models["proto"]
            for count, name in step_names.items()
        }
        directory = data.work_directory / step_names[context.hmm.states]
        models = read_models(directory / "proto").replace_models(
            {unit: prototypes[count].clone() for unit, count in context.state_counts.items()}
        )
        floors = _scale_variance_floor(context, read_models(directory / "vFloors"))
        return format_model_text(models.copy_variance_floor(floors))

    definitions = context.build_data_file(
        "11_flat_start/hmmdefs", "a copy of HCompV's model for each unit", clone_prototypes
    )
    names = PlanFile("11_flat_start/models.list", format_lines(context.state_counts), LEXICON_UNITS)
    yield Step("11_flat_start", "Copy the global model to every unit", (definitions, names))
    return ModelPaths(definitions.path, names.path), labels.path, get_paths(scripts)


def _scale_variance_floor(context: PlanContext, floors: ModelSet) -> ModelSet:
    """Apply `hmm.stream_variance_floors` to the floor that HCompV computed."""
    if floors.variance_floor is None or not context.stream_widths:
        return floors
    default = context.hmm.variance_floor
    fractions = dict[str, float](context.hmm.stream_variance_floors.items())
    factors = np.repeat(
        [fractions.get(name, default) / default for name in context.stream_widths],
        [width or 1 for width in context.stream_widths.values()],
    )
    return replace(floors, variance_floor=floors.variance_floor * factors.astype(np.float32))


def _build_prototype(context: PlanContext, directory: str, state_count: int) -> PlanFile:
    return PlanFile(
        f"{directory}/proto",
        context.render_template("proto", dimension=context.dimension or 1, states=state_count),
        None if context.dimension else "the vector size, shown here as 1",
    )


def _format_symbols(lang: Lang) -> str:
    """List the words and units whose symbol is more than their spelling in lower case."""
    return format_lines(
        f"{kind}\t{name}\t{symbol}"
        for kind, names in (("unit", lang.unit_names), ("word", lang.word_names))
        for symbol, name in names.items()
        if symbol != name.lower()
    )
