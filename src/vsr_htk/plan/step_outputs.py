"""Reading and checking the outputs of finished steps. HTK can drop an utterance and exit with 0."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from vsr_htk.htk.labels import Label, read_mlf_by_stem
from vsr_htk.htk.results import check_results, parse_results
from vsr_htk.htk.scoring import Score, score
from vsr_htk.lang.silence import SIL
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.steps import DecodingParameters, Step
from vsr_htk.utils.errors import VsrError

_LOG_LIKELIHOOD = re.compile(r"average log prob per frame\s*=\s*(\S+)")
_FRAME_COUNT = re.compile(r"total frames seen\s*=\s*(\S+)")
_SKIP_WARNING = re.compile(r"WARNING \[-7324\].*?([\w]+)\.fea")


class IterationStats(NamedTuple):
    """One HERest pass. `log_likelihood` is the mean per frame."""

    step_name: str
    mixture_count: int
    log_likelihood: float
    frame_count: int
    utterance_count: int


class DecodingResult(NamedTuple):
    hypotheses: dict[str, list[str]]
    score: Score
    redecoded: tuple[str, ...] = ()
    """The utterances that the beam lost, which were decoded again without it."""


class DroppedUtterance(NamedTuple):
    name: str
    step_name: str
    reason: str


@dataclass
class PlanOutputs:
    """What the finished steps of a plan produced."""

    iterations: list[IterationStats] = field(default_factory=list)
    decodings: dict[tuple[str, DecodingParameters], DecodingResult] = field(default_factory=dict)
    """By subset and parameters."""
    adapted_decodings: dict[tuple[str, DecodingParameters], DecodingResult] = field(
        default_factory=dict
    )
    """The same after speaker adaptation."""
    unadapted_speakers: dict[str, list[str]] = field(default_factory=dict)
    """By subset, the speakers that had too little data for a transform."""
    final_parameters: dict[Task, DecodingParameters] = field(default_factory=dict)
    alignments: dict[str, list[Label]] = field(default_factory=dict)
    dropped: list[DroppedUtterance] = field(default_factory=list)

    def get_decodings(
        self, is_adapted: bool
    ) -> dict[tuple[str, DecodingParameters], DecodingResult]:
        return self.adapted_decodings if is_adapted else self.decodings

    def get_final_decodings(self) -> dict[tuple[str, Task], DecodingResult]:
        """Return the results of the parameters that were tested, by subset and task."""
        return {
            (subset, parameters.task): result
            for (subset, parameters), result in (self.decodings | self.adapted_decodings).items()
            if self.final_parameters[parameters.task] == parameters
        }

    def get_unadapted_decodings(self) -> dict[tuple[str, Task], DecodingResult]:
        """Return the results that speaker adaptation replaced in `get_final_decodings`."""
        return {(key[0], key[1].task): self.decodings[key] for key in self.adapted_decodings}


def collect_step_outputs(step: Step, data: PlanData, outputs: PlanOutputs) -> None:
    """Add a finished step's results to `outputs`, and a realignment's choices to `data`."""
    decodings = outputs.get_decodings(step.is_adapted)
    if step.kind == "reestimate":
        stats, dropped = _read_iteration(step, data)
        outputs.iterations.append(stats)
        outputs.dropped += dropped
    elif step.kind == "realign":
        outputs.dropped += _apply_realignment(step, data)
    elif step.kind == "align":
        outputs.alignments |= _read_labels(step, data)
    elif step.kind in ("decode", "redecode") and step.parameters:
        key = (step.subset, step.parameters)
        first_pass = decodings[key] if step.kind == "redecode" else None
        decodings[key] = _read_hypotheses(step, step.parameters.task, data, first_pass)
    elif step.kind == "score" and step.parameters:
        _verify_scores(step, decodings[step.subset, step.parameters].score, data)
        outputs.final_parameters[step.parameters.task] = step.parameters


def _read_iteration(step: Step, data: PlanData) -> tuple[IterationStats, list[DroppedUtterance]]:
    log_paths = [data.work_directory / command.log for command in step.commands]
    logs = [path.read_text(errors="replace") for path in log_paths]
    skipped_names = {name for log in logs for name in _SKIP_WARNING.findall(log)}
    utterances = data.get_utterances(step.subset)
    used = [each for each in utterances if each.name not in skipped_names]
    dropped = [
        DroppedUtterance(each.name, step.name, "HERest found no path through its models")
        for each in utterances
        if each.name in skipped_names and step.subset == "train"
    ]
    likelihood, reported = _LOG_LIKELIHOOD.search(logs[-1]), _FRAME_COUNT.search(logs[-1])
    frame_count = sum(each.frame_count for each in used)
    # HERest prints the count with seven significant digits.
    if not likelihood or not reported or abs(float(reported[1]) - frame_count) > 1e-6 * frame_count:
        raise VsrError(
            f"HERest was given {frame_count} frames but reports "
            f"{reported[1] if reported else 'none'}; see {log_paths[-1]}"
        )
    if "nan" in likelihood[1].lower():
        raise VsrError(f"HERest could use none of the utterances; see {log_paths[0]}")
    log_likelihood = float(likelihood[1])
    stats = IterationStats(step.name, step.mixture_count, log_likelihood, frame_count, len(used))
    return stats, dropped


def _read_labels(step: Step, data: PlanData) -> dict[str, list[Label]]:
    labels: dict[str, list[Label]] = {}
    for path in step.label_outputs:
        labels |= read_mlf_by_stem(data.work_directory / path)
    return labels


def _apply_realignment(step: Step, data: PlanData) -> list[DroppedUtterance]:
    """A dev or test utterance that cannot be aligned keeps its first pronunciations."""
    alignments, dropped = _read_labels(step, data), []
    for utterance in data.get_utterances(step.subset):
        if labels := alignments.get(utterance.name):
            names = [label.name for label in labels]
            indices = [int(name.split(".")[1]) - 1 for name in names if name != SIL]
            data.set_edge_silences(utterance.name, (names[0] == SIL, names[-1] == SIL))
            data.set_pronunciations(step.subset, utterance.name, indices)
        elif step.subset == "train":
            data.remove_training_utterance(utterance)
            reason = "HVite could not align it with its transcript"
            dropped.append(DroppedUtterance(utterance.name, step.name, reason))
    return dropped


def _read_hypotheses(
    step: Step, task: Task, data: PlanData, first_pass: DecodingResult | None
) -> DecodingResult:
    references, labels = data.get_references(step.subset, task), _read_labels(step, data)
    hypotheses = {name: [label.name for label in labels.get(name, [])] for name in references}
    if first_pass is None:
        return DecodingResult(hypotheses, score(references, hypotheses))
    hypotheses = first_pass.hypotheses | {name: hypotheses[name] for name in labels}
    return DecodingResult(hypotheses, score(references, hypotheses), tuple(labels))


def _verify_scores(step: Step, expected: Score, data: PlanData) -> None:
    log_path = data.work_directory / step.commands[0].log
    labels = (data.work_directory / step.name / "labels.list").read_text("ascii").split()
    check_results(parse_results(log_path.read_text(errors="replace"), log_path), expected, labels)
