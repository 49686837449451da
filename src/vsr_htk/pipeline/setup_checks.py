"""Checks of a recipe's own HTK files and options, made before any work."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from vsr_htk.config.schema import Recipe
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.htk.models import read_models
from vsr_htk.pipeline.previews import preview_final_system
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.htk_setup import USER_FILES_STEP, render_run_script
from vsr_htk.plan.steps import Step
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import write_atomic
from vsr_htk.utils.messages import find_closest_match

_EXAMPLE_DIMENSION = 2
_HTK_MAX_QUESTION_LENGTH = 1020  # The characters between the braces.
_QUESTION = re.compile(r"^QS\s+(\S+)\s*\{([^{}]*)\}", re.MULTILINE)


def check_setup(recipe: Recipe, context: PlanContext, engine: SelectedEngine) -> Iterator[str]:
    """Yield an error for each thing that would stop the plan of `context`, which has no data."""
    symbols = context.lang.unit_symbols
    for name in recipe.hmm.model_states:
        if name not in symbols and name.lower() not in symbols:
            suggestion = find_closest_match(name, symbols)
            hint = f"; did you mean {suggestion}?" if suggestion else ""
            yield f"hmm.model_states.{name}: no such unit is modelled{hint}"
    if recipe.has_stream_weights and recipe.decode.adaptation.kind != "none":
        yield (
            "decode.adaptation needs `hmm.streams: concatenated`, because HERest crashes when it "
            "estimates transforms for streams of different widths"
        )
    unsupported = [
        f"the built-in engine does not support {key}" for key in recipe.decode.list_htk_only_keys()
    ]
    if context.setup.is_customised:
        steps = list(preview_final_system(recipe, context))
        render_run_script(steps)
        _check_prototypes(context)
        if engine.name == "htk":
            yield from _check_question_lengths(steps)
        elif not unsupported:
            from vsr_htk.engine.builtin.support import list_unsupported_features

            unsupported = list_unsupported_features(
                (phase[0].argv for step in steps for phase in step.phases),
                {file.path: file.text for step in steps for file in step.files if file.text},
            )
    if engine.name == "builtin":
        for message in unsupported:
            cause = message.partition(";")[0]
            yield f"{cause}; this recipe needs HTK (--engine htk). Engine: {engine.describe()}"


def _check_question_lengths(steps: Sequence[Step]) -> Iterator[str]:
    files = (file for step in steps if step.name != USER_FILES_STEP for file in step.files)
    scripts = "\n".join(file.text or "" for file in files if file.path.endswith(".hed"))
    for name, patterns in _QUESTION.findall(scripts):
        if len(patterns) > _HTK_MAX_QUESTION_LENGTH:
            yield (
                f"the question {name} has {len(patterns):,} characters of patterns, but HHEd reads "
                f"at most {_HTK_MAX_QUESTION_LENGTH:,}; shorten it, or use --engine builtin"
            )


def _check_prototypes(context: PlanContext) -> None:
    """The flat start copies each prototype, so it must be one that a `ModelSet` can hold."""
    if not (template := context.setup.templates.get("proto")):
        return
    dimension = context.dimension or _EXAMPLE_DIMENSION
    with tempfile.TemporaryDirectory() as directory:
        for state_count in {context.hmm.states, *context.state_counts.values()}:
            text = template.render(dimension=dimension, states=state_count)
            write_atomic(path := Path(directory, "proto"), text)
            try:
                models = read_models(path, allow_shared_vectors=False)
            except InputError as error:
                cause = f"in line {error.line} of its output, {error.cause}"
                raise InputError(template.path, cause) from error
            if "proto" not in models.models or models.kind != "USER":
                raise InputError(template.path, 'must define a model "proto" of the kind <USER>')
            if len(models.stream_widths) > 1:
                cause = "must have one stream; `hmm.streams` splits them after tying"
                raise InputError(template.path, cause)
            if (count := len(models.models["proto"].states)) != state_count:
                cause = f"has {count} emitting states, not {state_count}; set `hmm.states` instead"
                raise InputError(template.path, cause)
            if context.dimension and models.dimension != dimension:
                cause = f"has the vector size {models.dimension}, but the features have {dimension}"
                raise InputError(template.path, cause)
