"""The files of a run directory, and those of them that are text in the user's own words."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.htk.labels import format_mlf
from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.textgrid import derive_word_labels, format_textgrid
from vsr_htk.plan.lang import get_parameter_path
from vsr_htk.plan.parameter_files import assign_htk_names
from vsr_htk.plan.rendering import format_lines
from vsr_htk.plan.trainer import AcousticModelTrainer
from vsr_htk.storage.model_file import MODEL_FILE
from vsr_htk.storage.results import RESULTS_FILE
from vsr_htk.utils.files import read_text, write_atomic
from vsr_htk.utils.tables import read_table, write_csv

RECIPE_FILE = "recipe.yaml"
REPORT_FILE = "report.html"
AUDIT_FILE = "audit.html"
ALIGNMENT_DIRECTORY = "alignments"
AUDIO_DIRECTORY = "audio"
BOOTSTRAP_DIRECTORY = "bootstrap"
HTK_DIRECTORY = "htk"
WORK_DIRECTORIES = (AUDIO_DIRECTORY, BOOTSTRAP_DIRECTORY, HTK_DIRECTORY)
PAGE_FILES = (AUDIT_FILE, REPORT_FILE)
UTTERANCES_FILE = "utterances.csv"
INPUT_COPIES = ("lexicon.txt", "grammar.txt")
RESULT_FILES = (RESULTS_FILE, MODEL_FILE, UTTERANCES_FILE, *INPUT_COPIES)
_COLUMNS = ("id", "speaker", "set", "file")


class UtteranceRow(NamedTuple):
    id: str
    speaker: str
    subset: str
    file: str
    """The parameter file, relative to the run directory; empty if the utterance was skipped."""
    start_time: float
    """The time of the first vector, in seconds on the timeline of the utterance's file."""


def read_utterances(run_directory: Path) -> list[UtteranceRow]:
    records = read_table(run_directory / UTTERANCES_FILE, ["id", "speaker", "set"])
    return [
        UtteranceRow._make(
            [*(row.get(name, "") for name in _COLUMNS), float(row.get("start_time") or 0)]
        )
        for _, row in records
    ]


def read_set_transcripts(path: Path) -> dict[str, list[str]]:
    """Return the labels of each utterance in a file that `write_transcripts` wrote."""
    lines = (line.split() for line in read_text(path).split("\n") if line.strip())
    return {unquote(id_): labels for id_, *labels in lines}


def write_transcripts(run_directory: Path, dataset: Dataset, trainer: AcousticModelTrainer) -> None:
    """Write the references and hypotheses of each set and task."""
    words = {make_symbol(word): word for words in dataset.transcripts.values() for word in words}
    names = {"words": words | trainer.symbols.word_names, "phones": trainer.symbols.unit_names}

    def format_transcripts(transcripts: Mapping[str, Sequence[str]], task: str) -> str:
        return format_lines(
            " ".join([escape_id(trainer.ids[name]), *(names[task][token] for token in tokens)])
            for name, tokens in transcripts.items()
        )

    for (subset, task), result in trainer.context.outputs.get_final_decodings().items():
        references = trainer.data.get_references(subset, task)
        for directory, transcripts in (
            ("hypotheses", result.hypotheses),
            ("references", references),
        ):
            path = run_directory / directory / f"{subset}.{task}.txt"
            write_atomic(path, format_transcripts(transcripts, task))


def write_dataset_files(
    run_directory: Path,
    dataset: Dataset,
    trainer: AcousticModelTrainer,
    start_times: Mapping[str, float],
) -> None:
    """Write lexicon.txt, grammar.txt and utterances.csv, with `start_times` unless all are 0."""

    def get_file_cell(id_: str) -> str:
        path = get_parameter_path(trainer.names[id_])
        return f"{HTK_DIRECTORY}/{path}" if path in trainer.executor.digests else ""

    rows = [
        (id_, dataset.corpus.speaker_by_id[id_], subset, get_file_cell(id_), start_times.get(id_))
        for subset, ids in dataset.sets.items()
        for id_ in ids
    ]
    header = (*_COLUMNS, "start_time") if any(start_times.values()) else _COLUMNS
    write_csv(run_directory / UTTERANCES_FILE, [header, *(row[: len(header)] for row in rows)])
    entries = ((word, *phones) for word, variants in dataset.lexicon.items() for phones in variants)
    write_atomic(run_directory / "lexicon.txt", format_lines(map(" ".join, entries)))
    if dataset.grammar and dataset.grammar.readable_text:
        write_atomic(run_directory / "grammar.txt", dataset.grammar.readable_text)


def write_alignments(directory: Path, alignments: Alignments) -> None:
    """Write phones.mlf, words.mlf and a TextGrid for each utterance."""
    names = assign_htk_names(alignments)
    words, phones = {}, {}
    for id_, labels in alignments.items():
        name = names[id_]
        words[name], phones[name] = (
            derive_word_labels(labels),
            [x._replace(word=None) for x in labels],
        )
        textgrid = format_textgrid({"words": words[name], "phones": labels})
        write_atomic(directory / "textgrids" / f"{name}.TextGrid", textgrid)
    write_atomic(directory / "phones.mlf", format_mlf(phones))
    write_atomic(directory / "words.mlf", format_mlf(words))


def escape_id(id_: str) -> str:
    return re.sub(r"[\s%]", lambda match: quote(match[0]), id_)
