"""HCompV: flat-start initialisation and the variance floor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from vsr_htk.engine.builtin.batches import read_batches
from vsr_htk.engine.builtin.job import Job
from vsr_htk.htk.float_format import format_rows
from vsr_htk.htk.model_types import list_slices
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import write_atomic


def run_tool(job: Job, arguments: Sequence[str]) -> None:
    options = job.parse_options(arguments, {"-C": 1, "-f": 1, "-m": 0, "-S": 1, "-M": 1})
    job.read_config(options)
    (prototype_file,) = options.get_positional_arguments("a prototype")
    directory, prototype = options.get_text("-M"), job.load_models(prototype_file)
    if len(prototype.models) != 1:
        raise InputError(job.cwd / prototype_file, "must define exactly one model")
    mean, variance = _compute_global_statistics(job, options.get_text("-S"), prototype.dimension)
    flat_states = {
        state: replace(
            state,
            # Adding to zero times the old values keeps NaN in the columns of other streams.
            means=0 * state.means + mean if "-m" in options else state.means,
            variances=0 * state.variances + variance,
        )
        for state in prototype.list_states()
    }
    job.save_models(
        f"{directory}/{PurePosixPath(prototype_file).name}", prototype.replace_parts(flat_states)
    )
    if "-f" in options:
        floor, text = options.get_number("-f", 0, minimum=0) * variance[None], b""
        for number, columns in enumerate(list_slices(prototype.stream_widths), 1):
            (row,), (values,) = format_rows(floor[:, columns])
            text += b"~v varFloor%d\n<Variance> %d\n%b\n" % (number, len(values), row)
        write_atomic(job.cwd / directory / "vFloors", text)
    job.log_line(f"Output written to directory {directory}")


def _compute_global_statistics(
    job: Job, script: str, dimension: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the global mean and variance, each of shape (dimension,).

    Frames are summed sequentially in float32, because HCompV's rounding error is significant on a
    large corpus.
    """
    frame_count, sums = 0, np.zeros((1, 2 * dimension), np.float32)
    minima, maxima = np.full(dimension, np.inf), np.full(dimension, -np.inf)
    for _, vectors, _, _ in read_batches(job, script, dimension, use_cache=False):
        frame_count += len(vectors)
        minima = np.minimum(minima, vectors.min(axis=0, initial=np.inf))
        maxima = np.maximum(maxima, vectors.max(axis=0, initial=-np.inf))
        rows = np.empty((len(vectors) + 1, 2 * dimension), np.float32)
        rows[0], rows[1:, :dimension] = sums, vectors
        with np.errstate(over="ignore"):
            np.square(vectors, out=rows[1:, dimension:])
            sums = rows.sum(axis=0)
    if frame_count < 2:
        raise InputError(
            job.cwd / script, f"lists {frame_count} frames in total; at least 2 are required"
        )
    job.log_line(f"{frame_count} speech frames accumulated")
    if (minima == maxima).any():
        raise VsrError(
            f"feature {np.argmax(minima == maxima) + 1} has the same value in every frame"
        )
    mean, mean_square = np.split(sums / np.float32(frame_count), 2)
    with np.errstate(all="ignore"):
        variance = mean_square - mean * mean
    if not (usable := np.isfinite(variance) & (variance > 0)).all():
        raise VsrError(
            f"feature {usable.argmin() + 1} has a mean too large for its variance to be "
            "computed in float32; normalise it"
        )
    return mean, variance
