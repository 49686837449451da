"""Reading a finished run from Python. Nothing here writes a file."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from vsr_htk.analysis.confusion import Confusion
from vsr_htk.features.frontend import Frontend
from vsr_htk.htk.labels import Label, read_mlf_by_stem
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND, read_parameters
from vsr_htk.htk.scoring import score
from vsr_htk.pipeline.run_corpus import RunCorpus
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.parameter_files import assign_htk_names
from vsr_htk.storage.model_file import MODEL_FILE, ModelFile, read_model_file
from vsr_htk.storage.results import RESULTS_FILE, read_results
from vsr_htk.storage.run_files import (
    ALIGNMENT_DIRECTORY,
    UtteranceRow,
    read_set_transcripts,
    read_utterances,
)
from vsr_htk.storage.run_models import ModelArrays, read_model_arrays
from vsr_htk.storage.sweep_index import SWEEP_INDEX_FILE, read_sweep_index
from vsr_htk.utils.display import Summarised
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.messages import find_closest_match, format_truncated_list
from vsr_htk.utils.records import build_records

if TYPE_CHECKING:
    from vsr_htk.transcription.lipreader import Lipreader

_ALIGNMENT_COLUMNS = {"label": str, "start": float, "end": float}


def open_run(
    directory: str | Path,
    overrides: Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
) -> Run:
    """Open a run or a sweep's cell. `overrides` and `cache` locate a moved corpus or cache."""
    directory = Path(directory).absolute()
    if (directory / SWEEP_INDEX_FILE).is_file():
        names = format_truncated_list([cell.folder for cell in read_sweep_index(directory).cells])
        raise InputError(directory, f"is a sweep; open one of its cell directories: {names}")
    if not (directory / RESULTS_FILE).is_file():
        raise InputError(directory, f"is not a finished run: it has no {RESULTS_FILE}")
    return Run(directory, overrides, cache)


class Run(Summarised):
    """Tables are NumPy record arrays. `task` is `words` or `phones`."""

    def __init__(
        self, directory: Path, overrides: Mapping[str, Any] | None, cache: str | Path | None
    ) -> None:
        self.directory = directory
        self.results: dict[str, Any] = read_results(directory).model_dump(mode="json")
        """The content of results.json."""
        self._corpus_options = (overrides, cache)
        rows = read_utterances(directory)
        self.utterances = build_records(
            {"id": str, "speaker": str, "set": str}, [row[:3] for row in rows]
        )
        """Every utterance of every set, including skipped ones."""
        self._rows = {row.id: row for row in rows}  # With resubstitution, the test set's row.
        self._transcripts: dict[str, dict[str, list[str]]] = {}
        self._alignments: dict[str, dict[str, list[Label]]] = {}

    def summarise_fields(self) -> dict[str, object]:
        return summarise_run(self.directory, self.results)

    def read_features(self, utterance_id: str) -> NDArray[np.float32]:
        """Return the vectors that the models saw, of shape (frame_count, dimension)."""
        if not (file := self._get_row(utterance_id).file):
            reasons = [x["reason"] for x in self.results["skipped"] if x["id"] == utterance_id]
            cause = f"it was skipped: {reasons[0]}" if reasons else "it stores none"
            raise InputError(self.directory, f"has no features of {utterance_id}: {cause}")
        return read_parameters(self.directory / file).vectors.astype(np.float32)

    def read_mouth_crops(self, utterance_id: str) -> NDArray[np.uint8]:
        """Return the grey ROI of each video frame, of shape (frame_count, height, width)."""
        self._get_row(utterance_id)
        frontend = Frontend.from_stored(self._model_file.header.frontend, self._model_file.arrays)
        if not frontend.settings.needs_video:
            raise InputError(self.directory, "has no mouth crops: it used supplied vectors")
        return self._corpus.load_mouth_crops(utterance_id, frontend)

    def read_alignment(
        self,
        utterance_id: str,
        tier: Task = "phones",
        source: Literal["video", "audio"] = "video",
    ) -> NDArray[Any]:
        """Return the `label`, `start` and `end` of each unit, in seconds on the file's timeline.

        `video` aligns the transcript with the tested models. `audio` reads the run's alignments/.
        """
        row = self._get_row(utterance_id)
        _check_choice("tier", tier, ("phones", "words"))
        _check_choice("source", source, ("video", "audio"))
        if source == "audio":
            return self._read_audio_alignment(utterance_id, tier)
        if "words" in self.results["scores"].get(row.subset, {}):
            words = self.read_reference(utterance_id).tolist()
        else:
            words = self._corpus.get_utterance(utterance_id).words
        vectors = self.read_features(utterance_id)
        tokens = self._lipreader.align_vectors(vectors, " ".join(words), utterance_id).tiers[tier]
        rows = [(x.text, row.start_time + x.start, row.start_time + x.end) for x in tokens]
        return build_records(_ALIGNMENT_COLUMNS, rows)

    def read_hypothesis(self, utterance_id: str, task: Task = "words") -> NDArray[np.str_]:
        """Return the recognised labels of a dev or test utterance. A skipped one has none."""
        transcripts = self._read_transcripts("hypotheses", self._get_row(utterance_id).subset, task)
        return np.array(transcripts.get(utterance_id, []), str)

    def read_reference(self, utterance_id: str, task: Task = "words") -> NDArray[np.str_]:
        """Return the labels that the hypothesis was scored against."""
        transcripts = self._read_transcripts("references", self._get_row(utterance_id).subset, task)
        if utterance_id not in transcripts:
            raise InputError(self.directory, f"has no {task} reference of {utterance_id}")
        return np.array(transcripts[utterance_id], str)

    def read_confusion(self, subset: str = "test", task: Task = "phones") -> Confusion:
        """Return counts whose rows are references, and whose columns are hypotheses."""
        references = self._read_transcripts("references", subset, task)
        hypotheses = self._read_transcripts("hypotheses", subset, task)
        return Confusion.from_pairs(score(references, hypotheses).confusions)

    def read_models(self, task: Task | None = None) -> ModelArrays:
        """Return the models that decoded `task`: by default `phones`, if the run decoded it."""
        tasks = sorted(self._model_file.header.searches)
        _check_choice("task", task or tasks[0], tasks)
        return read_model_arrays(self._model_file, task or tasks[0])

    @cached_property
    def _model_file(self) -> ModelFile:
        return read_model_file(self.directory / MODEL_FILE)

    @cached_property
    def _lipreader(self) -> Lipreader:
        from vsr_htk.transcription.lipreader import Lipreader

        return Lipreader(self.directory)

    @cached_property
    def _corpus(self) -> RunCorpus:
        return RunCorpus(self.directory, *self._corpus_options)

    @cached_property
    def _htk_names(self) -> dict[str, str]:
        return assign_htk_names(self._rows)

    def _get_row(self, utterance_id: str) -> UtteranceRow:
        if utterance_id not in self._rows:
            suggestion = find_closest_match(str(utterance_id), self._rows)
            hint = f"did you mean {suggestion}?" if suggestion else "`utterances` lists the ids"
            raise InputError(self.directory, f"has no utterance {utterance_id}; {hint}")
        return self._rows[utterance_id]

    def _read_transcripts(self, kind: str, subset: str, task: Task) -> dict[str, list[str]]:
        scored = [
            f"{name} {each}" for name, tasks in self.results["scores"].items() for each in tasks
        ]
        if f"{subset} {task}" not in scored:
            cause = f"has no {kind} of {subset} {task}; it decoded {', '.join(scored)}"
            raise InputError(self.directory, cause)
        if (name := f"{kind}/{subset}.{task}.txt") not in self._transcripts:
            self._transcripts[name] = read_set_transcripts(self.directory / name)
        return self._transcripts[name]

    def _read_audio_alignment(self, utterance_id: str, tier: Task) -> NDArray[Any]:
        path = self.directory / ALIGNMENT_DIRECTORY / f"{tier}.mlf"
        if not path.is_file():
            cause = "has no audio alignments, which need `timed_labels.source: audio`"
            raise InputError(self.directory, cause)
        if tier not in self._alignments:
            self._alignments[tier] = read_mlf_by_stem(path)
        if (labels := self._alignments[tier].get(self._htk_names[utterance_id])) is None:
            raise InputError(path, f"has no entry for {utterance_id}")
        scale = HTK_TIME_UNITS_PER_SECOND
        rows = [(x.name, (x.start or 0) / scale, (x.end or 0) / scale) for x in labels]
        return build_records(_ALIGNMENT_COLUMNS, rows)


def summarise_run(directory: Path, results: Mapping[str, Any]) -> dict[str, object]:
    """Return a run's name, directory and test accuracies, from the content of its results.json."""
    subset = "resubstitution" if results["resubstitution"] else "test"
    scores = results["scores"].get("test", {})
    accuracies = {f"{subset} {task} accuracy": each["accuracy"] for task, each in scores.items()}
    return {"name": results["name"], **accuracies, "directory": directory}


def _check_choice(parameter: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise UsageError(f"{parameter}={value!r} is not one of {', '.join(choices)}")
