"""`vsr-htk adapt`: a model for a new speaker or camera, from a few clips."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vsr_htk.corpus.read import scan_corpus
from vsr_htk.corpus.settings import CorpusSettings
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.extract import apply_frontend
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.frontend import Frontend
from vsr_htk.htk.dictionary import read_dictionary
from vsr_htk.htk.network import read_network
from vsr_htk.lang.lexicon import split_transcript
from vsr_htk.lang.silence import SENTENCE_END, SENTENCE_START
from vsr_htk.plan.decode_settings import AdaptationSettings, Task
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.runtime.progress import Progress
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.model_export import compute_clip_fingerprint
from vsr_htk.storage.model_file import (
    ModelFile,
    ModelHeader,
    SetRecord,
    find_model_file,
    read_model_file,
    write_model_file,
)
from vsr_htk.storage.outputs import OutputGuard
from vsr_htk.transcription.adaptation import LabelledClip, fine_tune_networks, fit_feature_transform
from vsr_htk.transcription.pronunciations import build_alignment_dictionary, find_pronunciations
from vsr_htk.transcription.task_models import TaskModels
from vsr_htk.utils.errors import InputError, UsageError, VsrError
from vsr_htk.utils.messages import raise_errors

MAX_CLIP_COUNT, MAX_CLIP_SECONDS = 1000, 60
_CLIPS_PER_WORKER = 20  # Starting a worker takes about as long as tracking this many.


@dataclass(frozen=True)
class AdaptationResult:
    path: Path
    method: str
    used: list[str]
    """The ids of the clips that the model was adapted to."""
    skipped: dict[str, str]
    """By id, the reason that a clip was not used."""


@use_one_library_thread()
def adapt(
    model: str | Path,
    manifest: str | Path,
    out: str | Path,
    *,
    unsupervised: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> AdaptationResult:
    """Adapt `model` to the clips of `manifest`, and write the new model file `out`.

    With `unsupervised`, the model's own hypotheses replace the transcripts, which are not read.
    """
    model_path, manifest, out = find_model_file(model), Path(manifest), Path(out)
    model_file = read_model_file(model_path)
    frontend = _load_frontend(model_file, model_path)
    guard = OutputGuard(out.parent, "adapt", [model_path, manifest])
    guard.check_names([out.name])
    utterances, skipped = _read_manifest(manifest, unsupervised)
    labeller = _Labeller(model_file, model_path, frontend.frame_period, unsupervised)

    jobs = jobs or (1 if len(utterances) < 2 * _CLIPS_PER_WORKER else None)
    with tempfile.TemporaryDirectory() as cache_directory, Workers(jobs, progress) as workers:
        features = apply_frontend(utterances, frontend, Cache(Path(cache_directory)), workers)
        skipped |= features.skip_reasons
        clips = {}
        for utterance in (each for each in utterances if each.id in features.sources):
            text = utterance.text or " ".join(utterance.words)
            try:
                names = labeller.find_model_names(features.load_vectors(utterance.id), text)
            except VsrError as error:
                skipped[utterance.id] = str(error)
                continue
            inputs = features.tracks.load_inputs(features.sources[utterance.id])
            clips[utterance.id] = LabelledClip(*inputs, names)
    if not clips:
        reasons = "".join(f"\n  {id_}: {reason}" for id_, reason in skipped.items())
        raise InputError(manifest, f"has no usable clip{reasons}")

    try:
        adapted_frontend = _adapt_frontend(frontend, labeller, list(clips.values()), unsupervised)
    except VsrError as error:
        raise InputError(manifest, str(error)) from error
    header = _record_clips(model_file.header, features, clips)
    with guard.stage_files() as staging_directory:
        adapted = replace(model_file, header=header, arrays=adapted_frontend.arrays)
        write_model_file(staging_directory / out.name, adapted)
    method = "fine-tuning the network" if frontend.tandem_scorer else "CMLLR"
    return AdaptationResult(out, method, list(clips), skipped)


def _load_frontend(model: ModelFile, path: Path) -> Frontend:
    try:
        frontend = Frontend.from_stored(model.header.frontend, model.arrays)
    except VsrError as error:
        raise InputError(path, str(error)) from error
    if frontend.settings.input_spec.supplied or frontend.settings.uses_audio:
        raise UsageError(f"{path} uses audio or supplied vectors, but `adapt` reads only video.")
    return frontend


def _read_manifest(path: Path, unsupervised: bool) -> tuple[list[Utterance], dict[str, str]]:
    """Return the usable rows, and by id the reason that each other row is not."""
    corpus = scan_corpus(CorpusSettings(kind="manifest", root=path), needs_text=not unsupervised)
    raise_errors(corpus.errors)
    if (clip_count := len(corpus.utterances)) > MAX_CLIP_COUNT:
        limit = f"the limit of {MAX_CLIP_COUNT}; train a recipe on so much data"
        raise InputError(path, f"has {clip_count} clips, which exceeds {limit}")
    has_text = corpus.utterances or any(each.words for each in corpus.unusable_utterances)
    if not (unsupervised or has_text):
        raise InputError(path, "has no transcripts; add them, or pass --unsupervised")
    return corpus.utterances, {each.id: each.skip_reason for each in corpus.unusable_utterances}


class _Labeller:
    """Finds the HMMs of a clip, by forced alignment or by recognition."""

    def __init__(
        self, model: ModelFile, path: Path, frame_period: float, unsupervised: bool
    ) -> None:
        self._header, self._path, self._decoder = model.header, path, None
        # The phoneme search has a model for every context, so it can align any word.
        tasks: list[Task] = ["words", "phones"] if unsupervised else ["phones", "words"]
        task = next(each for each in tasks if each in model.header.searches)
        try:
            self.models = TaskModels(model, task, frame_period)
            if unsupervised:
                dictionary = model.parse_search_file(f"{task}/dictionary", read_dictionary)
                network = model.parse_search_file(f"{task}/network", read_network)
                self._decoder = self.models.build_recogniser(dictionary).decoder(
                    network, model_labels=True
                )
        except VsrError as error:
            raise InputError(path, f"is damaged: {error}") from error

    def find_model_names(self, vectors: np.ndarray, text: str) -> list[str]:
        """Raise VsrError if the clip cannot be used. Recognition ignores `text`."""
        header, period, search = self._header, self.models.frame_period, self.models.parameters
        if (seconds := len(vectors) * period) > MAX_CLIP_SECONDS:
            raise VsrError(
                f"it lasts {seconds:.0f} s, over the limit of {MAX_CLIP_SECONDS} s; "
                "divide it with the columns start and end"
            )
        if self._decoder:
            labels = self._decoder.decode(
                vectors, period, penalty=search.penalty, scale=search.scale
            )
        else:
            words = split_transcript(text, header.lexicon, header.text_rules)
            pronunciations = find_pronunciations(
                self._path, header, words, self.models.unit_symbols
            )
            recogniser = self.models.build_recogniser(
                build_alignment_dictionary(pronunciations, words)
            )
            labels = recogniser.align(
                [SENTENCE_START, *words, SENTENCE_END], vectors, period, model_labels=True
            )
        if labels is None:
            raise VsrError(f"it is too short: no path fits its {len(vectors)} frames")
        return [label.name for label in labels]


def _adapt_frontend(
    frontend: Frontend, labeller: _Labeller, clips: Sequence[LabelledClip], unsupervised: bool
) -> Frontend:
    if frontend.tandem_scorer:
        return fine_tune_networks(frontend, labeller.models, clips)
    frontend = fit_feature_transform(frontend, labeller.models, clips)
    for _ in range(AdaptationSettings().passes - 1 if unsupervised else 0):
        clips = [
            clip._replace(model_names=labeller.find_model_names(clip.compute_vectors(frontend), ""))
            for clip in clips
        ]
        frontend = fit_feature_transform(frontend, labeller.models, clips)
    return frontend


def _record_clips(
    header: ModelHeader, features: VisualFeatures, clips: Mapping[str, LabelledClip]
) -> ModelHeader:
    """Add the set `adaptation`, so that `evaluate` can tell when it scores these clips."""
    sets, sources = header.sets or {}, [features.sources[id_] for id_ in clips]
    previous = sets.get("adaptation", SetRecord(speakers=(), clips=()))
    record = SetRecord(
        speakers=tuple(sorted({*previous.speakers, *(source.speaker for source in sources)})),
        clips=tuple(sorted({*previous.clips, *map(compute_clip_fingerprint, sources)})),
    )
    return header.model_copy(update={"sets": sets | {"adaptation": record}})
