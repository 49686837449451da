"""What each HTK flag in a plan does, and why it has its value."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vsr_htk.plan.commands import SPEAKER_MASK
from vsr_htk.plan.steps import Command


class Flag(NamedTuple):
    meaning: str
    reason: str
    """Why the plan uses it, unless a recipe's provenance gives another source."""
    setting: str | None = None
    """The recipe key that sets its value. `TASK` stands for `words` or `phones`."""
    value_count: int = 1
    names_file: bool = False


def _describe_file_flag(meaning: str) -> Flag:
    return Flag(meaning, "it only names a file of the plan", names_file=True)


_COMMON_FLAGS = {
    "-T": Flag("Trace level", "the log must list each utterance; results do not depend on it"),
    "-C": _describe_file_flag("Configuration file"),
    "-S": _describe_file_flag("List of parameter files"),
    "-H": _describe_file_flag("Input models"),
    "-I": _describe_file_flag("Input labels"),
    "-M": _describe_file_flag("Output directory"),
}
_PROGRAM_FLAGS = {
    "HCompV": {
        "-f": Flag(
            "Variance floor, as a fraction of the global variance",
            "the HTK Book's tutorial uses 0.01",
            "hmm.variance_floor",
        ),
        "-m": Flag(
            "Set the means as well as the variances",
            "the flat start of the HTK Book's tutorial",
            value_count=0,
        ),
    },
    "HERest": {
        "-m": Flag(
            "Minimum number of examples for a model to be updated",
            "the default of 3 would leave rare phonemes and triphones untrained",
        ),
        "-w": Flag(
            "Floor of mixture weights, in units of 1e-5",
            "without a floor, HHEd can stop with +2697 after it splits a light component "
            "repeatedly; the value allows for the next split",
        ),
        "-p": Flag(
            "Shard number; 0 merges the shards' statistics",
            "it only divides the work between cores",
            "hmm.shards",
        ),
        "-s": _describe_file_flag("Output file of state occupancies, which tying reads"),
    },
    "HHEd": {"-w": _describe_file_flag("Output models")},
    "HVite": {
        "-a": Flag(
            "Forced alignment with the word labels",
            "it chooses pronunciations, or times the labels",
            value_count=0,
        ),
        "-m": Flag("Output model boundaries", "phoneme times are needed", value_count=0),
        "-l": Flag(
            "Directory in the output label names",
            "`*` lets the labels match any path; lattices need a real one",
        ),
        "-i": _describe_file_flag("Output labels"),
        "-w": Flag(
            "Recognition network", "the recipe's grammar", "decode.TASK.grammar", names_file=True
        ),
        "-p": Flag("Word insertion log probability", "the recipe's value", "decode.TASK.penalty"),
        "-s": Flag("Language model scale", "the recipe's value", "decode.TASK.scale"),
        "-t": Flag(
            "Pruning beam",
            "the recipe's value; an utterance that it loses is decoded again without it",
            "decode.TASK.beam",
        ),
        "-n": Flag(
            "Tokens per state, and hypotheses per utterance",
            "the recipe asks for N-best lists or lattices",
            "decode.TASK.nbest",
            value_count=2,
        ),
        "-z": Flag(
            "Write lattices with this extension", "the recipe's value", "decode.TASK.lattices"
        ),
    },
    "HResults": {
        "-p": Flag("Print the confusion matrix", "the counts do not depend on it", value_count=0),
        "-e": Flag(
            "Ignore a label",
            "an utterance with no hypothesis gets this label, so that it counts as deletions "
            "instead of being left out",
            value_count=2,
        ),
    },
}
_ADAPTATION_FLAGS = {
    "-u": Flag(
        "Parameters to update; `a` is transforms", "the recipe's value", "decode.adaptation.kind"
    ),
    "-a": Flag("Align with the transforms of -J", "each pass refines the last", value_count=0),
    "-k": Flag("Apply the transforms of -J", "the recipe asks for adaptation", value_count=0),
    "-h": Flag("Mask of the speaker in a file's name", "the scripts number the speakers"),
    "-J": _describe_file_flag("Directory and extension of input transforms")._replace(
        value_count=2
    ),
    "-K": _describe_file_flag("Directory and extension of output transforms")._replace(
        value_count=2
    ),
}
OMITTED_FLAGS = {
    program: {"-t": Flag("Pruning beam", "a beam drops utterances of lip features without error")}
    for program in ("HERest", "HVite")
}
"""Flags that the HTK Book's tutorial uses, and that plans leave out."""


_FLAG = re.compile(r"-[A-Za-z]")
_ADJUSTABLE_FLAGS = {("HERest", "-m"), ("HERest", "-w")}
_CHANGES_OUTPUT = "it changes output that later steps read"
_RESERVED_FLAGS = {
    "HCompV": dict.fromkeys(("-B", "-o", "-c", "-k", "-q", "-l"), _CHANGES_OUTPUT),
    "HERest": dict.fromkeys(("-B", "-o", "-x", "-d", "-l"), _CHANGES_OUTPUT),
    "HHEd": dict.fromkeys(("-B", "-o", "-x", "-d"), _CHANGES_OUTPUT),
    "HVite": dict.fromkeys(("-f", "-o", "-y", "-P", "-b"), _CHANGES_OUTPUT),
    "HResults": dict.fromkeys(
        ("-c", "-d", "-h", "-m", "-n", "-s", "-w", "-z"),
        "the run's own counts would differ from HResults's",
    ),
}


def parse_flags(command: Command) -> Iterator[tuple[str, Flag, str]]:
    """Yield the name, description and value of each flag of `command`."""
    program, *arguments = command.argv
    flags = _COMMON_FLAGS | _PROGRAM_FLAGS.get(program, {})
    if SPEAKER_MASK in arguments:
        flags |= _ADAPTATION_FLAGS
    while arguments and arguments[0].startswith("-"):
        name = arguments.pop(0)
        if not (flag := flags.get(name)):
            # `add_flags` puts a recipe's flags first, so the next flag ends their values.
            count = next((i for i, each in enumerate(arguments) if _FLAG.fullmatch(each)), 0)
            flag = Flag("See the HTK Book", "the recipe adds it", f"htk.flags.{program}", count)
        yield name, flag, " ".join(arguments[: flag.value_count])
        del arguments[: flag.value_count]


def check_added_flags(program: str, words: Sequence[str]) -> None:
    """Raise ValueError if `words` are not flags that the plan can add to `program`."""
    if words and not _FLAG.fullmatch(words[0]):
        raise ValueError(f"{program}: expected a flag such as -v, not {words[0]!r}")
    flags = _COMMON_FLAGS | _PROGRAM_FLAGS.get(program, {})
    for word, next_word in zip(words, [*words[1:], ""], strict=False):
        reason = _RESERVED_FLAGS.get(program, {}).get(word)
        if "/" in word or not word.isprintable():
            reason = "a file outside the run cannot be audited"
        elif word == "-T":
            is_odd = next_word.isdecimal() and int(next_word) % 2
            reason = None if is_odd else "the level must be odd, so that the log lists utterances"
        elif word == "-C":
            reason = "use `htk.config`"
        elif (flag := flags.get(word)) and (program, word) not in _ADJUSTABLE_FLAGS:
            setting = flag.setting and flag.setting.replace("TASK", "words")
            reason = f"use `{setting}`" if setting else "the plan sets it"
        if reason:
            raise ValueError(f"{program} {word} cannot be added: {reason}")


def add_flags(command: Command, words: Sequence[str]) -> Command:
    """Put `words` before the flags of `command`, and remove those that they repeat.

    A configuration file goes after the plan's own, as later variables take precedence.
    """
    program, *arguments = command.argv
    split_index = words.index("-C") if "-C" in words else len(words)
    flags, config = words[:split_index], words[split_index:]
    for name in filter(_FLAG.fullmatch, flags):
        if name in arguments:
            del arguments[(index := arguments.index(name)) : index + 2]
    index = arguments.index("-C") + 2 if "-C" in arguments else 0
    arguments[index:index] = config
    return command._replace(argv=(program, *flags, *arguments))
