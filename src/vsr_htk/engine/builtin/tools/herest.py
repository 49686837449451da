"""HERest: one pass of embedded re-estimation, whole or in shards."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from vsr_htk.engine.builtin.batches import Batch, read_batches
from vsr_htk.engine.builtin.job import Job, Options
from vsr_htk.engine.builtin.packed import load_packed_models
from vsr_htk.engine.builtin.tools.herest_transforms import estimate_transforms, log_utterance
from vsr_htk.engine.builtin.training.accumulators import AccumulatorLayout, Accumulators
from vsr_htk.engine.builtin.training.expectation import accumulate_utterances
from vsr_htk.engine.builtin.training.update import reestimate_models
from vsr_htk.htk.model_types import MIN_MIXTURE_WEIGHT
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import write_atomic


def run_tool(job: Job, arguments: Sequence[str]) -> None:
    if ("-u", "a") in pairwise(arguments):
        flags = dict.fromkeys(["-C", "-I", "-S", "-H", "-u", "-h", "-J", "-K"], 1)
        estimate_transforms(job, job.parse_options(arguments, {"-a": 0, **flags}))
        return
    options = job.parse_options(
        arguments, dict.fromkeys(["-C", "-I", "-S", "-H", "-M", "-p", "-s", "-m", "-w"], 1)
    )
    job.read_config(options)
    shard = int(options.get_number("-p", 0, minimum=0)) if "-p" in options else None
    if shard == 0 and (len(options.positional_arguments) < 2 or "-S" in options):
        raise VsrError("the built-in HERest -p 0 takes a model list and accumulators, and no -S")
    list_file, *accumulator_files = (
        options.positional_arguments
        if shard == 0
        else options.get_positional_arguments("a model list")
    )
    model_file, directory = options.get_text("-H"), options.get_text("-M")
    models = load_packed_models(job, model_file, list_file)
    job.log_line(f"{len(models.indices)} Logical/{len(models.names)} Physical Models Loaded")
    accumulators = Accumulators(models)
    if shard != 0:
        transcripts = job.load_transcripts(options.get_text("-I"))
        for batch in read_batches(job, options.get_text("-S"), models.source.dimension):
            _accumulate_batch(job, accumulators, batch, transcripts)
    if shard:
        accumulators.write_file(
            job.cwd / directory / f"HER{shard}.acc", AccumulatorLayout.from_models(models)
        )
        return
    layout = AccumulatorLayout.from_models(models)
    for name in accumulator_files:
        accumulators.add_file(job.cwd / name, layout)
    _update_models(job, options, accumulators, f"{directory}/{PurePosixPath(model_file).name}")


def _accumulate_batch(
    job: Job, accumulators: Accumulators, batch: Batch, transcripts: Mapping[str, Sequence[str]]
) -> None:
    labels = [(entry.name, transcripts.get(entry.stem)) for entry in batch.entries]
    likelihoods = accumulate_utterances(accumulators, batch.vectors, batch.starts, labels)
    for entry, log_likelihood, frame_count in zip(
        batch.entries, likelihoods, np.diff(batch.starts).tolist(), strict=True
    ):
        log_utterance(job, entry, log_likelihood, frame_count)
        if log_likelihood is not None:
            accumulators.log_likelihood += log_likelihood
            accumulators.frame_count += frame_count


def _update_models(
    job: Job, options: Options, accumulators: Accumulators, output_file: str
) -> None:
    if "-s" in options:
        write_atomic(job.cwd / options.get_text("-s"), _format_statistics(accumulators))
    example_counts = accumulators.statistics.example_counts
    trained = example_counts >= options.get_number("-m", 3, minimum=0)
    for index in np.flatnonzero(~trained).tolist():
        model = f"{accumulators.models.names[index]}[{index + 1}]"
        job.log_warning(2331, f"UpdateModels: {model} copied: only {example_counts[index]} egs")
    weight_floor = options.get_number("-w", 0, minimum=0) * MIN_MIXTURE_WEIGHT
    job.save_models(output_file, reestimate_models(accumulators, trained, weight_floor))
    average = (
        f"{accumulators.log_likelihood / accumulators.frame_count:e}"
        if accumulators.frame_count
        else "-nan"
    )
    job.log_line(f"Reestimation complete - average log prob per frame = {average}")
    job.log_line(f"     - total frames seen          = {accumulators.frame_count:e}")


def _format_statistics(accumulators: Accumulators) -> str:
    occupancy, models = accumulators.state_occupancy.tolist(), accumulators.models
    rows = zip(
        models.names,
        accumulators.statistics.example_counts.tolist(),
        models.topology.states.tolist(),
        strict=True,
    )
    lines = []
    for index, (name, example_counts, states) in enumerate(rows, 1):
        counts = "".join(f" {occupancy[state]:10f}" for state in states if state >= 0)
        quoted = f'"{name}"'
        lines.append(f"{index:4} {quoted:>14} {example_counts:4} {counts}\n")
    return "".join(lines)
