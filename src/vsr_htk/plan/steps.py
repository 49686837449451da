"""The plan as plain data. Training, `audit`, run.sh and both engines all read these steps."""

import re
import shlex
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vsr_htk.plan.decode_settings import Task

# HResults omits an empty hypothesis, but counts deletions for one whose labels it ignores.
NULL_LABEL = "NOTHING"

StepKind = Literal[
    "edit",
    "reestimate",
    "realign",
    "align",
    "decode",
    "redecode",
    "alternatives",
    "score",
    "supervise",
    "adapt",
]


class Command(NamedTuple):
    """An HTK command line. Every path in a plan is relative to the work directory."""

    argv: tuple[str, ...]
    log: str

    @property
    def line(self) -> str:
        return shlex.join(self.argv)


class PlanFile(NamedTuple):
    """A file that is written before a step's commands run."""

    path: str
    text: str | None
    """None if the plan was made without the data that fills the file."""
    data_dependency: str | None = None
    """A description of the content that depends on the data, if any does."""


class ModelPaths(NamedTuple):
    definitions: str
    """The master macro file."""
    model_list: str

    @property
    def stats(self) -> str | None:
        """The file of state occupancies, if a HERest pass wrote these models."""
        directory = self.definitions.partition("/")[0]
        return f"{directory}/stats" if re.search(r"_pass\d+$", directory) else None


class DecodingParameters(NamedTuple):
    task: Task
    mixtures: int | str
    """A mixture count, or the name of a rule that chooses it."""
    penalty: float | str
    scale: float | str = 1.0
    audio_weight: float | str | None = None
    """None for models with one stream."""


@dataclass(frozen=True)
class Step:
    """One subdirectory of the work directory."""

    name: str
    title: str
    files: tuple[PlanFile, ...] = ()
    phases: tuple[tuple[Command, ...], ...] = ()
    """Phases run in order; the commands within one may run concurrently."""
    temporary_files: tuple[str, ...] = ()
    """Outputs that only this step reads, which are removed when it ends."""
    kind: StepKind = "edit"
    subset: str = "train"
    mixture_count: int = 1
    parameters: DecodingParameters | None = None
    is_adapted: bool = False
    """Whether it writes or scores hypotheses from after speaker adaptation."""

    @property
    def commands(self) -> list[Command]:
        return [command for phase in self.phases for command in phase]

    @property
    def label_outputs(self) -> list[str]:
        """The label files that its HVite commands write."""
        return [argv[argv.index("-i") + 1] for argv, _ in self.commands if argv[0] == "HVite"]


type Plan[Result] = Generator[Step, None, Result]
"""In a run, each step is executed and its outputs are collected before the next is requested."""
