"""The steps of separate audio and video streams: splitting them, and their weights in decoding.

HHEd's trees see only the first stream, so the streams are split after tying. Until then most states
have one Gaussian, for which one stream and two are the same density. HERest ignores stream weights.

HERest 3.4.1 and 3.5 miscompute the likelihood of a state that recurs in an utterance, unless there
are exactly three streams. So the last column is a third stream, with the weight of the second.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.plan.context import PlanContext, build_edit_step
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.rendering import format_lines, format_number
from vsr_htk.plan.steps import ModelPaths, Plan, PlanFile, Step
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import read_text

FALLBACK_AUDIO_WEIGHTS = {"audio": 0.0, "video": 1.0}
"""By the stream that an utterance lacks, the audio weight that it is decoded with."""
_WEIGHT_MACRO = "stream_weights"
_STATE_WEIGHTS = re.compile(r"<SWEIGHTS>[^<~]*")


def expand_to_htk_streams(values: ArrayLike) -> np.ndarray:
    """Convert a last axis of one value per modality to one value per HTK stream."""
    return np.take(values, [0, 1, 1], axis=-1)


def build_stream_split_step(context: PlanContext, name: str, models: ModelPaths) -> Step:
    text = context.render_template("streams.hed", widths=_list_widths(context))
    script = PlanFile(f"{name}/streams.hed", text, _describe_widths(context))
    title = f"Split the {' and '.join(context.stream_widths)} streams"
    return build_edit_step(name, title, models, script)


def render_mixture_script(context: PlanContext, count: int) -> str:
    """Return the HHEd script that splits to `count` mixtures, or to each stream's limit."""
    states = context.max_state_count
    if not context.has_separate_streams:
        return context.render_template("mixtures.hed", mixtures=count, states=states)
    limits = dict[str, int](context.hmm.stream_mixtures.items())
    counts = [min(count, limits.get(name, count)) for name in context.stream_widths]
    return context.render_template(
        "stream_mixtures.hed", mixtures=expand_to_htk_streams(counts), states=states
    )


def build_decoding_scripts(
    context: PlanContext, name: str, subset: str, audio_weights: Sequence[float | None]
) -> dict[PlanFile, str | None]:
    """Return the script files of `subset`, each with the stream that its utterances lack, if any.

    If `audio_weights` uses only that stream, they are left out, and so count as deletions.
    """
    if not (context.has_separate_streams and context.data):
        return dict.fromkeys(context.build_scripts(name, subset))
    shards = context.build_scripts(name, subset, lambda each: not each.missing_stream)
    scripts: dict[PlanFile, str | None] = dict.fromkeys(shards)
    utterances = context.data.get_utterances(subset)
    for stream, fallback_weight in FALLBACK_AUDIO_WEIGHTS.items():
        paths = [each.path for each in utterances if each.missing_stream == stream]
        if paths and set(audio_weights) != {1 - fallback_weight}:
            path, description = f"{name}/{subset}.no_{stream}.scp", f"the files without {stream}"
            scripts[PlanFile(path, format_lines(paths), description)] = stream
    if not scripts:
        raise VsrError(f"no {subset} utterance has the stream that decode.audio_weight selects")
    return scripts


def get_weights_path(context: PlanContext, audio_weight: float | str) -> str:
    return f"77_stream_weights{context.step_suffix}/audio_{format_number(audio_weight)}"


def build_weights_step(context: PlanContext, audio_weights: Iterable[float]) -> Step:
    """Return the step that writes a macro file for each of `audio_weights`, and for 0 and 1."""
    files = []
    for weight in sorted({*audio_weights, *FALLBACK_AUDIO_WEIGHTS.values()}):
        weights = [weight if name == "audio" else 1 - weight for name in context.stream_widths]
        text = context.render_template(
            "stream_weights",
            widths=_list_widths(context),
            macro=_WEIGHT_MACRO,
            weights=list(map(format_number, expand_to_htk_streams(weights))),
        )
        files.append(PlanFile(get_weights_path(context, weight), text, _describe_widths(context)))
    return Step(files[0].path.partition("/")[0], "Write the stream weights", tuple(files))


def plan_shared_weights(context: PlanContext, name: str, models: ModelPaths) -> Plan[ModelPaths]:
    """Make every state refer to the macro of the weights files. No HHEd command sets weights."""

    def replace_weights(data: PlanData) -> str:
        text = read_text(data.work_directory / models.definitions)
        return _STATE_WEIGHTS.sub(f'~w "{_WEIGHT_MACRO}"\n', text)

    description = f"{models.definitions}, with a reference in place of each state's stream weights"
    definitions = context.build_data_file(f"{name}/hmmdefs", description, replace_weights)
    yield Step(name, "Share the stream weights between all states", (definitions,))
    return models._replace(definitions=definitions.path)


def _list_widths(context: PlanContext) -> list[int]:
    first, second = (width or 2 for width in context.stream_widths.values())
    return [first, second - 1, 1]


def _describe_widths(context: PlanContext) -> str | None:
    return None if all(context.stream_widths.values()) else "a modality's width, shown here as 2"
