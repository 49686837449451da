"""HERest -u a: a CMLLR transform for each speaker."""

import re
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from vsr_htk.engine.builtin.batches import ScriptEntry, read_batches
from vsr_htk.engine.builtin.job import Job, Options, parse_number
from vsr_htk.engine.builtin.packed import load_packed_models
from vsr_htk.engine.builtin.speakers import SpeakerTransforms
from vsr_htk.engine.builtin.training.cmllr import ITERATION_COUNT, CmllrStatistics
from vsr_htk.htk.transforms import format_transform
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import write_atomic

_DEFAULTS = {
    "TRANSKIND": "MLLRMEAN",
    "USEBIAS": "F",
    "ADAPTKIND": "BASE",
    "KEEPXFORMDISTINCT": "T",
    "BASECLASS": "global",
    "BLOCKSIZE": "",
    "SPLITTHRESH": "1000",
    "MAXXFORMITER": str(ITERATION_COUNT),
}
_REQUIRED = {"TRANSKIND": "CMLLR", "USEBIAS": "T", "ADAPTKIND": "BASE", "KEEPXFORMDISTINCT": "T"}


def estimate_transforms(job: Job, options: Options) -> None:
    variables = _DEFAULTS | job.read_config(options, _DEFAULTS)
    for name, value in _REQUIRED.items():
        if variables[name].upper() != value:
            raise job.build_unsupported_error(f"{name} = {variables[name]}")
    min_occupancy = parse_number(variables["SPLITTHRESH"], "SPLITTHRESH", minimum=0)
    iteration_count = int(parse_number(variables["MAXXFORMITER"], "MAXXFORMITER", minimum=1))
    directory, extension = options.get_text("-K"), options.occurrences["-K"][0][1:]
    (list_file,) = options.get_positional_arguments("a model list")
    models = load_packed_models(job, options.get_text("-H"), list_file)
    block_sizes = _parse_block_sizes(variables, models.source.dimension)
    speakers = SpeakerTransforms(job, options, models)
    speakers.check_base_class(variables["BASECLASS"])
    transcripts = job.load_transcripts(options.get_text("-I"))
    utterances = (
        utterance
        for batch in read_batches(job, options.get_text("-S"), models.source.dimension)
        for utterance in zip(
            batch.entries, np.split(batch.vectors, batch.starts[1:-1]), strict=True
        )
    )
    total_log_likelihood, frame_count = 0.0, 0
    # As in HTK, a speaker's files must be consecutive.
    for speaker, group in groupby(utterances, lambda each: speakers.get_speaker(each[0].name)):
        statistics = CmllrStatistics(models, block_sizes)
        for entry, vectors in group:
            transform = speakers.load_transform(entry.name) if "-a" in options else None
            transcript = (entry.name, transcripts.get(entry.stem))
            log_likelihood = statistics.add_utterance(vectors, transcript, transform)
            log_utterance(job, entry, log_likelihood, len(vectors))
            if log_likelihood is not None:
                total_log_likelihood += log_likelihood
                frame_count += len(vectors)
        job.log_line(f"Generating transform {speaker}")
        has_enough_data = statistics.occupancy > min_occupancy
        estimate = statistics.estimate_transform(iteration_count) if has_enough_data else None
        name = ".".join([speaker, *extension])
        text = format_transform(name, variables["BASECLASS"], estimate)
        write_atomic(job.cwd / directory / name, text)
    average = f"{total_log_likelihood / frame_count:e}" if frame_count else "-nan"
    job.log_line(
        f"Reestimation complete - average log prob per frame = {average} ({frame_count} frames)"
    )


def log_utterance(
    job: Job, entry: ScriptEntry, log_likelihood: float | None, frame_count: int
) -> None:
    job.log_line(f" Processing Data: {entry.name.rpartition('/')[2]}; Label {entry.stem}.lab")
    if log_likelihood is None:
        job.log_warning(7324, f"StepBack: File {entry.name} - bad data or over pruning")
    else:
        job.log_line(f" Utterance prob per frame = {log_likelihood / frame_count:e}")


def _parse_block_sizes(variables: Mapping[str, str], dimension: int) -> list[int]:
    if not (text := variables["BLOCKSIZE"]):
        return [dimension]
    if re.fullmatch(r"IntVec( +[1-9][0-9]{0,5})+", text, re.IGNORECASE):
        count, *sizes = map(int, text.split()[1:])
        if count == len(sizes) and sum(sizes) == dimension:
            return sizes
    raise VsrError(f"BLOCKSIZE needs IntVec, a count, and sizes that sum to {dimension}: {text!r}")
