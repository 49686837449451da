"""HResults: scores and the confusion matrix."""

from collections.abc import Sequence

from vsr_htk.engine.builtin.job import Job
from vsr_htk.htk.results import format_results
from vsr_htk.htk.scoring import score
from vsr_htk.utils.errors import InputError, VsrError


def run_tool(job: Job, arguments: Sequence[str]) -> None:
    options = job.parse_options(arguments, {"-p": 0, "-e": 2, "-I": 1})
    if len(options.positional_arguments) < 2:
        raise VsrError("the built-in HResults takes a list of labels, then the hypotheses")
    list_file, *hypothesis_files = options.positional_arguments
    equivalents = options.occurrences.get("-e", [])
    if any(target != "???" for target, _ in equivalents):
        raise job.build_unsupported_error("-e with a class other than ???")
    hypotheses: dict[str, Sequence[str]] = {}
    for name in hypothesis_files:
        if repeated := hypotheses.keys() & job.load_transcripts(name).keys():
            raise InputError(job.cwd / name, f"contains a second hypothesis for {min(repeated)}")
        # HResults skips an empty hypothesis, and also its reference.
        hypotheses |= {
            stem: labels for stem, labels in job.load_transcripts(name).items() if labels
        }
    all_references = job.load_transcripts(options.get_text("-I"))
    references = {stem: all_references[stem] for stem in hypotheses if stem in all_references}
    scored = score(references, hypotheses, ignore={label for _, label in equivalents})
    labels = list(job.load_model_list(list_file))
    used_labels = {label for pair in scored.confusions for label in pair if label is not None}
    if "-p" in options and (missing := used_labels.difference(labels)):
        raise InputError(job.cwd / list_file, f"does not list the label {min(missing)}")
    file_names = "\n      : ".join(hypothesis_files)
    job.log_lines.append(
        format_results(
            scored, options.get_text("-I"), file_names, labels if "-p" in options else None
        )
    )
