"""Differential testing: replay an HTK run on the built-in engine, with HTK inputs to each step."""

import re
import shlex
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vsr_htk.engine.builtin.editing.trees import read_forest
from vsr_htk.engine.builtin.engine import BuiltinEngine
from vsr_htk.htk.labels import read_mlf
from vsr_htk.htk.models import read_model_list, read_models
from vsr_htk.htk.results import parse_results
from vsr_htk.htk.transforms import match_mask, read_transform

LOW_OCCUPANCY_VARIANCES = "variances from under 10 frames"
"""Such a variance can depend mostly on one boundary's posterior, so float32 rounding dominates."""
_TOTALS_PATTERN = re.compile(r"(?:average log prob per frame|total frames seen) += (\S+)")
_WARNING_PATTERN = re.compile(r"WARNING \[-(?:7324|2331)\].*")


@dataclass
class Agreement:
    """Accumulated differences between built-in (`actual`) and HTK (`expected`) outputs."""

    errors: dict = field(default_factory=lambda: defaultdict(float))
    """The largest relative difference of each kind."""
    matches: Counter = field(default_factory=Counter)
    mismatches: Counter = field(default_factory=Counter)

    def record_error(self, kind, actual, expected, min_scale):
        """Record the largest difference relative to `max(abs(expected), min_scale)`."""
        error = np.abs(np.subtract(actual, expected)) / np.maximum(np.abs(expected), min_scale)
        self.errors[kind] = max(self.errors[kind], float(np.max(error, initial=0)))

    def record_match(self, kind, is_equal):
        (self.matches if is_equal else self.mismatches)[kind] += 1

    def get_match_fraction(self, kind):
        return self.matches[kind] / (self.matches[kind] + self.mismatches[kind])

    def compare_models(self, actual, expected, low_occupancy_states):
        self.record_match(
            "structure", is_equal := _summarise_structure(actual) == _summarise_structure(expected)
        )
        if not is_equal:
            return
        if expected.variance_floor is not None:
            self.record_error("variances", actual.variance_floor, expected.variance_floor, 0)
        pairs = [(actual.models[name], model) for name, model in expected.models.items()]
        for a, b in {(x.transitions, y.transitions) for x, y in pairs}:
            # The state of a tee model that is never entered has no counts to estimate its row from.
            rows = slice(1 if b.matrix[0, -1] > 1 - 1e-6 else None)
            self.record_error("transitions", a.matrix[rows], b.matrix[rows], 0.01)
        for state_pair in {p for x, y in pairs for p in zip(x.states, y.states, strict=True)}:
            kind = LOW_OCCUPANCY_VARIANCES if state_pair[1] in low_occupancy_states else "variances"
            for a, b in zip(*(state.list_mixtures() for state in state_pair), strict=True):
                self.record_error("weights", a.weights, b.weights, 0.01)
                self.record_error("means", a.means, b.means, np.sqrt(b.variances))
                self.record_error(kind, a.variances, b.variances, 0)

    def compare_labels(self, actual, expected):
        for pattern in actual.keys() | expected.keys():
            a, b = actual.get(pattern), expected.get(pattern)
            both = a is not None and b is not None
            self.record_match(
                "hypotheses", is_equal := both and [x.name for x in a] == [x.name for x in b]
            )
            if is_equal:
                self.record_match(
                    "times",
                    is_equal := [(*x[:3], x.word) for x in a] == [(*x[:3], x.word) for x in b],
                )
            if is_equal:
                self.record_error("scores", [x.score for x in a], [x.score for x in b], 100)

    def compare_logs(self, tool, actual, expected):
        if tool == "HResults":
            a, b = (parse_results(log.read_text(), "log") for log in (actual, expected))
            self.record_match("results", a == b)
        elif tool == "HERest":
            actual, expected = actual.read_text(), expected.read_text()
            self.record_match(
                "warnings", _WARNING_PATTERN.findall(actual) == _WARNING_PATTERN.findall(expected)
            )
            a, b = (
                [float(value) for value in _TOTALS_PATTERN.findall(log)]
                for log in (actual, expected)
            )
            self.record_error("likelihood", a, b, 0)

    def compare_files(self, kind, actual, expected):
        if kind == "models":
            models = read_models(expected)
            self.compare_models(
                read_models(actual),
                models,
                _find_low_occupancy_states(models, expected.with_name("stats")),
            )
        elif kind == "transform":
            dimension = re.search(r"<VECSIZE> (\d+)", expected.read_text())
            a, b = (
                read_transform(p, dimension and int(dimension[1]))[1] for p in (actual, expected)
            )
            self.record_match("blocks", is_equal := (a and a.block_sizes) == (b and b.block_sizes))
            if a and is_equal:
                self.record_error("transforms", np.c_[a.bias, a.matrix], np.c_[b.bias, b.matrix], 1)
        elif kind == "labels":
            self.compare_labels(read_mlf(actual), read_mlf(expected))
        elif kind == "ST":
            a, b = read_forest(actual), read_forest(expected)
            self.record_match("questions", a.questions == b.questions)
            for root in a.trees.keys() | b.trees.keys():
                self.record_match("trees", a.trees.get(root) == b.trees.get(root))
        elif kind == "CO":
            self.record_match("lists", read_model_list(actual) == read_model_list(expected))
        elif kind == "statistics":
            a, b = (
                [line.split() for line in path.read_text().splitlines()]
                for path in (actual, expected)
            )
            self.record_match("examples", [row[:3] for row in a] == [row[:3] for row in b])
            a, b = ([float(value) for row in rows for value in row[3:]] for rows in (a, b))
            self.record_error("occupancy", a, b, 1)


def assert_agrees(agreement):
    # HTK's 32-bit build rounds differently, and its occupancies reach 1.1e-3 on GRID.
    tolerances = {
        "likelihood": 1e-4,
        "scores": 1e-4,
        "occupancy": 2e-3,
        LOW_OCCUPANCY_VARIANCES: 1e-2,
    }
    assert all(error <= tolerances.get(kind, 1e-3) for kind, error in agreement.errors.items()), (
        agreement.errors
    )
    assert (
        min(agreement.get_match_fraction("hypotheses"), agreement.get_match_fraction("times"))
        >= 0.99
    )
    assert agreement.mismatches.keys() <= {"hypotheses", "times"}, agreement.mismatches
    assert agreement.matches.keys() >= {"structure", "trees", "lists", "results", "warnings"}


def _find_low_occupancy_states(models, statistics):
    rows = (
        [line.split() for line in statistics.read_text().splitlines()]
        if statistics.exists()
        else []
    )
    return {
        state
        for _, name, _, *occupancies in rows
        for state, occupancy in zip(models.models[name.strip('"')].states, occupancies, strict=True)
        if float(occupancy) < 10
    }


def _summarise_structure(models):
    return {
        name: ([(s.name, len(s.weights), s.streams) for s in model.states], model.transitions.name)
        for name, model in models.models.items()
    }


def read_script_commands(script):
    """Return the argv and the log file of each command in a run's htk/run.sh."""
    lines = (shlex.split(line) for line in script.read_text().splitlines() if line[:1] == "H")
    return [(words[:-2], words[-1]) for words in lines]


def list_outputs(argv, directory):
    """Map each file that a command writes to its kind."""
    options = dict(pairwise(argv))
    if argv[0] == "HCompV":
        names = (argv[-1].rpartition("/")[2], "vFloors")
        return {f"{options['-M']}/{name}": "models" for name in names}
    if argv[0] == "HERest" and "-K" in options:
        entries = (directory / options["-S"]).read_text().split()
        speakers = {match_mask(options["-h"], entry.partition("=")[0]) for entry in entries}
        extension = options[options["-K"]]
        return {f"{options['-K']}/{speaker}.{extension}": "transform" for speaker in speakers}
    if argv[0] == "HERest" and options.get("-p", "0") != "0":
        return {f"{options['-M']}/HER{options['-p']}.acc": "accumulators"}
    if argv[0] == "HERest":
        files = {f"{options['-M']}/{options['-H'].rpartition('/')[2]}": "models"}
        return files | ({options["-s"]: "statistics"} if "-s" in options else {})
    if argv[0] == "HHEd":
        saved = re.findall(r"^(ST|CO) (\S+)", (directory / argv[-2]).read_text(), re.MULTILINE)
        return {options["-w"]: "models"} | {name: command for command, name in saved}
    return {"HVite": {options.get("-i"): "labels"}, "HParse": {argv[-1]: "network"}}.get(
        argv[0], {}
    )


def replay_commands(
    commands, htk_directory, replay_directory, kept_kinds=("accumulators", "network")
):
    """Run `commands` in a copy of `htk_directory`, and compare each output with HTK's.

    Later commands read the built-in engine's files of the kinds in `kept_kinds`, and HTK's files of
    every other kind.
    """
    shutil.copytree(htk_directory, replay_directory)
    engine, agreement = BuiltinEngine(), Agreement()
    for argv, log in commands:
        output_kinds = list_outputs(argv, htk_directory)
        for name in (*output_kinds, log):
            (replay_directory / name).unlink(missing_ok=True)
        engine.run(argv, replay_directory, replay_directory / log)
        agreement.compare_logs(argv[0], replay_directory / log, htk_directory / log)
        for name, kind in output_kinds.items():
            agreement.compare_files(kind, replay_directory / name, htk_directory / name)
            if kind not in kept_kinds:
                shutil.copyfile(htk_directory / name, replay_directory / name)
    return agreement
