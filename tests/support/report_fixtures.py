"""Sweep directories with planted results, and readers of what the reports write."""

import csv
import io
import re

from rich.console import Console

from support.planted import draw_planted_transcripts, write_run
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.analysis.sweep_sources import read_sweep
from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.report.export import write_sweep_report
from vsr_htk.report.sweep_summary import print_sweep_summary
from vsr_htk.utils.files import read_json, write_atomic, write_json

FAST_SETTINGS = AnalysisSettings(shuffles=100)
TUNING_RECORD = {
    "task": "phones",
    "mixtures": 1,
    "penalty": 0,
    **{"N": 10, "H": 6, "S": 2, "D": 2, "I": 1, "correct": 60.0, "accuracy": 50.0},
}


def describe_units(name):
    """Return the `units` of results.json for a published map, or for `phonemes`."""
    if name == "phonemes":
        return {"kind": "phonemes", "map": None, "labels": ["p", "b"]}
    return {"kind": "visemes", "map": name, "labels": [*load_published_maps()[name].classes, "sil"]}


def draw_transcripts(units, noise, seed=0, id_prefix=""):
    """Draw 10 utterances with confusions inside Jeffers's classes, converted to `units`."""
    sides = draw_planted_transcripts(load_published_maps()["jeffers"].classes, noise, 10, seed)
    convert = list if units == "phonemes" else load_published_maps()[units].transcribe
    return [{id_prefix + id_: convert(labels) for id_, labels in side.items()} for side in sides]


def write_cell(sweep_directory, values, fold=None, error=None, dev_noise=None, **results):
    """Write a cell whose test noise is 0.6 / `states`, and return its record in sweep.json.

    The cell has a dev set if `dev_noise` is given. Under resubstitution, all folds are identical.
    """
    name = "-".join(map(str, [*values.values(), fold]))
    units, state_count = values.get("map", "phonemes"), int(values["states"])
    if not error:
        seed = 0 if results.get("resubstitution") else fold or 0
        tasks = {"phones": draw_transcripts(units, 0.6 / state_count, seed, f"{seed}/")}
        dev_tasks = dev_noise and {"phones": draw_transcripts(units, dev_noise, 9, f"dev{fold}/")}
        tuning = [TUNING_RECORD | {"mixtures": count, "H": 5 + count} for count in (1, 2)]
        results |= {"units": describe_units(units), "tuning": tuning}
        write_run(sweep_directory / name, tasks, dev_tasks, **results)
        recipe = f"split: {{fold: {fold}}}\nhmm: {{units: {units}, states: {state_count}}}"
        write_atomic(sweep_directory / name / "recipe.yaml", f"name: {name}\n{recipe}")
    status = "failed" if error else "done"
    record = {"name": name, "folder": name, "values": values, "fold": fold}
    return record | {"status": status, "error": error}


def write_sweep(sweep_directory, cells):
    """Write sweep.json and the report. Return the rows of sweep.csv and the page's HTML."""
    index = {"format": 1, "name": "trial", "keys": list(cells[0]["values"]), "cells": cells}
    write_json(sweep_directory / "sweep.json", index)
    write_sweep_report(sweep_directory)
    page = (sweep_directory / "report.html").read_text()
    return read_csv_rows(sweep_directory / "sweep.csv"), page


def capture_sweep_summary(sweep_directory):
    cells = read_json(sweep_directory / "sweep.json")["cells"]
    results = {
        cell["name"]: read_json(sweep_directory / cell["folder"] / "results.json")
        for cell in cells
        if not cell["error"]
    }
    errors = {cell["name"]: cell["error"] for cell in cells if cell["error"]}
    return capture_output(
        print_sweep_summary, sweep_directory, read_sweep(sweep_directory), results, errors
    )


def capture_output(print_function, *arguments):
    """Call `print_function` with an 80-column console as its last argument, and return the text."""
    console = Console(file=io.StringIO(), width=80, soft_wrap=True)
    print_function(*arguments, console)
    return console.file.getvalue()


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def find_figure_names(page):
    return set(re.findall(r'id="figure-(\w+)"', page))


def extract_body_text(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2]).split())
