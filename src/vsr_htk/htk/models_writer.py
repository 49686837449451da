"""Formatting a model set as a text MMF, in HTK's layout."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vsr_htk.htk.float_format import format_rows
from vsr_htk.htk.model_types import (
    MIN_MIXTURE_WEIGHT,
    ModelSet,
    StackedMixtures,
    State,
    Transitions,
    compute_gconst,
    list_slices,
    sort_in_htk_order,
)
from vsr_htk.utils.errors import VsrError


def format_models(models: ModelSet) -> tuple[bytes, ModelSet]:
    """Return the file's content, and the set with its values rounded as in that content."""
    models = models.replace_models(
        {n: models.models[n].clone() for n in sort_in_htk_order(models.models)}
    )
    states, matrices = models.list_states(), models.list_transitions()
    state_texts, rounded_states = _format_states(states, models.stream_widths)
    matrix_texts, rounded_matrices = _format_matrices(matrices)
    options = (
        f"<STREAMINFO> {len(models.stream_widths)} {' '.join(map(str, models.stream_widths))}\n"
        f"<VECSIZE> {models.dimension}<NULLD><{models.kind}><DIAGC>"
    )
    lines = [b"~o", options.encode()]
    lines += _define_macros("t", matrices, matrix_texts)
    variance_floor = models.variance_floor
    if variance_floor is not None:
        for number, columns in enumerate(list_slices(models.stream_widths), 1):
            if (floor := variance_floor[None, columns]).any():
                lines += [b'~v "varFloor%d"\n<VARIANCE> %d' % (number, floor.size)]
                lines += format_rows(floor)[0]
        (variance_floor,) = format_rows(variance_floor[None])[1]
    lines += _define_macros("s", states, state_texts)
    for name, model in models.models.items():
        lines += [
            _format_macro_header("h", name),
            b"<BEGINHMM>\n<NUMSTATES> %d" % (len(model.states) + 2),
        ]
        for state_number, state in enumerate(model.states, 2):
            lines += [b"<STATE> %d" % state_number, state_texts[state]]
        lines += [matrix_texts[model.transitions], b"<ENDHMM>"]
    rounded = models.replace_parts({**rounded_states, **rounded_matrices})
    return b"\n".join([*lines, b""]), replace(rounded, variance_floor=variance_floor)


def _format_macro_header(macro_type: str, name: str) -> bytes:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'~{macro_type} "{escaped}"'.encode()


def _define_macros[Part: (State, Transitions)](
    macro_type: str, parts: list[Part], texts: dict[Part, bytes]
) -> list[bytes]:
    """Return the definitions of the named parts, and replace their `texts` by macro references."""
    macros = {part.name: part for part in parts if part.name}
    lines = []
    for name in sort_in_htk_order(macros):
        lines += [_format_macro_header(macro_type, name), texts[macros[name]]]
        texts[macros[name]] = lines[-2]
    return lines


def _format_states(
    states: list[State], stream_widths: tuple[int, ...]
) -> tuple[dict[State, bytes], dict[State, State]]:
    """Return each state's text, and each state with its values rounded as in that text."""
    if len(stream_widths) == 1:
        bodies, rounded = _format_mixtures(states, stream_widths[0])
        texts = {
            state: b"<NUMMIXES> %d\n%b" % (count, body)
            if (count := len(state.weights)) > 1
            else body
            for state, body in zip(states, bodies, strict=True)
        }
        return texts, dict(zip(states, rounded, strict=True))
    mixtures = [state.list_mixtures() for state in states]
    streams = [
        _format_mixtures([each[index] for each in mixtures], width)
        for index, width in enumerate(stream_widths)
    ]
    weights = np.array([state.stream_weights for state in states], np.float32)
    weight_rows, weights = format_rows(weights.reshape(-1, len(streams)))
    texts, rounded_states = {}, {}
    for index, state in enumerate(states):
        counts = [len(mixture.weights) for mixture in mixtures[index]]
        lines = [b"<NUMMIXES>" + b"".join(b" %d" % n for n in counts)] if max(counts) > 1 else []
        lines += [b"<SWEIGHTS> %d" % len(streams), weight_rows[index]]
        for number, (bodies, _) in enumerate(streams, 1):
            lines += [b"<STREAM> %d" % number, bodies[index]]
        texts[state] = b"\n".join(lines)
        rounded_states[state] = State.from_mixtures(
            [rounded[index] for _, rounded in streams], weights[index].tolist(), state.name
        )
    return texts, rounded_states


def _format_mixtures(states: list[State], dimension: int) -> tuple[list[bytes], list[State]]:
    """Return the text of the components of each one-stream state, and the rounded states."""
    mixtures = StackedMixtures.from_states(states, dimension)
    if not (np.isfinite(mixtures.means).all() and np.isfinite(mixtures.variances).all()):
        raise VsrError("a model mean or variance is not finite; are the feature values too large?")
    weight_rows, weights = format_rows(mixtures.weights[:, None])
    mean_rows, means = format_rows(mixtures.means)
    variance_rows, variances = format_rows(mixtures.variances)
    gconst_rows, _ = format_rows(compute_gconst(variances)[:, None])
    defunct = weights[:, 0] <= MIN_MIXTURE_WEIGHT
    weights[defunct], means[defunct], variances[defunct] = 0, 0, 1
    template = b"<MEAN> %d\n%%b\n<VARIANCE> %d\n%%b\n<GCONST>%%b" % (dimension, dimension)
    gaussians = [
        template % rows for rows in zip(mean_rows, variance_rows, gconst_rows, strict=True)
    ]
    texts = []
    starts, is_defunct = mixtures.starts.tolist(), defunct.tolist()
    for start, end in pairwise(starts):
        if end - start == 1:
            texts.append(gaussians[start])
            weights[start] = 1
            continue
        lines = []
        for row in range(start, end):
            if not is_defunct[row]:
                lines += [b"<MIXTURE> %d%b" % (row - start + 1, weight_rows[row]), gaussians[row]]
        texts.append(b"\n".join(lines))
    rounded = StackedMixtures(mixtures.starts, weights[:, 0], means, variances)
    return texts, rounded.to_states(states)


def _format_matrices(
    matrices: list[Transitions],
) -> tuple[dict[Transitions, bytes], dict[Transitions, Transitions]]:
    texts, rounded_matrices = {}, {}
    for state_count in {len(part.matrix) for part in matrices}:
        group = [part for part in matrices if len(part.matrix) == state_count]
        rows, rounded = format_rows(np.concatenate([part.matrix for part in group]))
        for start, part in zip(range(0, len(rows), state_count), group, strict=True):
            texts[part] = b"\n".join(
                [b"<TRANSP> %d" % state_count, *rows[start : start + state_count]]
            )
            rounded_matrices[part] = Transitions(rounded[start : start + state_count], part.name)
    return texts, rounded_matrices
