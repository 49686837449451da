"""`vsr-htk evaluate`: scoring a model file on a corpus, without the model's training data."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vsr_htk.analysis.outcome import Analysis
from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.skips import Skip
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.audio_stream import StreamFeatures
from vsr_htk.features.extract import apply_frontend
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.frontend import Frontend
from vsr_htk.htk.scoring import Score, score
from vsr_htk.lang.silence import SIL
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.pipeline.evaluate_dataset import (
    build_test_dataset,
    is_manifest,
    load_evaluation_recipe,
)
from vsr_htk.pipeline.evaluate_decoding import ModelSearch, build_unit_references, convert_lexicon
from vsr_htk.pipeline.evaluate_results import Evaluation, build_evaluation_results
from vsr_htk.pipeline.evaluate_streams import (
    extract_stream_features,
    load_noise,
    select_utterance_streams,
)
from vsr_htk.pipeline.execution import ExecutionOptions
from vsr_htk.pipeline.run_state import load_run_context
from vsr_htk.pipeline.train import TrainResult
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.rendering import format_lines
from vsr_htk.plan.resources import Resources
from vsr_htk.report.analysis_page import build_analysis_page
from vsr_htk.report.html import render_html
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.model_file import ModelFile, find_model_file, read_model_file
from vsr_htk.storage.outputs import BackupGuard
from vsr_htk.storage.recipe_origin import list_named_paths
from vsr_htk.storage.results import RESULTS_FILE, RunResults
from vsr_htk.storage.results_builder import build_audio_record
from vsr_htk.storage.run_files import REPORT_FILE, escape_id
from vsr_htk.transcription.stream_selection import list_model_streams
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import write_atomic, write_json
from vsr_htk.utils.tables import write_csv

_MAX_LISTED_SKIPS = 5
_Extractor = Callable[[Sequence[Utterance], Resources], VisualFeatures]


def evaluate(
    model: str | Path,
    corpus: str | Path,
    out: str | Path,
    overrides: Mapping[str, Any] | None = None,
    **execution: Any,
) -> TrainResult:
    """Score `model`, a model file or a run directory, and write the results into `out`.

    `corpus` is a manifest, all of whose rows are scored, or a recipe, whose test set is. Further
    keywords are `jobs`, `cache` and `scheduler`.
    """
    start_time = time.perf_counter()
    model_path = find_model_file(model)
    model_file, directory = read_model_file(model_path), Path(out).absolute()
    try:
        frontend = Frontend.from_stored(model_file.header.frontend, model_file.arrays)
        searches = {task: ModelSearch(model_file, task) for task in model_file.header.searches}
    except VsrError as error:
        raise InputError(model_path, str(error)) from error
    recipe = load_evaluation_recipe(corpus, frontend.settings, overrides or {})
    search_header = model_file.header.searches["words" if "words" in searches else "phones"]
    streams = list_model_streams(frontend.settings, search_header)
    frontend = replace(frontend, settings=recipe.features)
    extract: _Extractor = partial(_apply_frontend, frontend)
    if frontend.settings.uses_audio:
        extract = partial(
            extract_stream_features,
            frontend,
            standalone_streams=() if search_header.audio_weight is None else streams,
            snr=recipe.noise.snr,
            noise=load_noise(recipe.noise, frontend),
        )
    options = ExecutionOptions(engine="builtin", **execution)
    with options.acquire_resources(directory, "evaluate") as resources:
        whole_corpus = load_run_context(recipe, directory, resources).dataset.corpus
        dataset = build_test_dataset(whole_corpus, recipe, model_file.header)
        features, skips = _extract_features(dataset, extract, resources, is_manifest(corpus))
        feature_seconds = time.perf_counter() - start_time
        try:
            with Workers(options.jobs, options.progress) as workers:
                hypotheses, usages = {}, {}
                for task, search in sorted(searches.items()):
                    if isinstance(features, StreamFeatures):
                        usages = select_utterance_streams(
                            model_file, task, features, streams, workers
                        )
                    hypotheses[task] = search.recognise_utterances(
                        features, resources, workers, usages
                    )
        except VsrError as error:
            raise InputError(model_path, f"cannot decode {corpus}: {error}") from error
        evaluation = _score_hypotheses(model_file, dataset, features, searches, hypotheses, skips)
        results = build_evaluation_results(
            evaluation,
            model_path=str(model_path),
            corpus_path=str(corpus),
            model_checksum=hash_file(model_path),
            engine=resources.engine,
            audio=build_audio_record(recipe, streams, {}),
            usages=usages,
            seconds={"features": feature_seconds, "total": time.perf_counter() - start_time},
        )
        named_paths = list_named_paths(recipe.model_dump(mode="json"))
        guard = BackupGuard(directory, "evaluate", [model_path, Path(corpus), *named_paths])
        with guard.stage_files(remove_stale=True) as staging_directory:
            analysis = _write_outputs(staging_directory, evaluation, results)
    if analysis.run:
        analysis = replace(analysis, run=replace(analysis.run, directory=directory))
    return TrainResult(directory, results.model_dump(mode="json"), analysis)


def _apply_frontend(
    frontend: Frontend, utterances: Sequence[Utterance], resources: Resources
) -> VisualFeatures:
    return apply_frontend(utterances, frontend, resources.cache, resources.workers)


def _extract_features(
    dataset: Dataset, extract: _Extractor, resources: Resources, decodes_unknown_words: bool
) -> tuple[VisualFeatures, list[Skip]]:
    """Return the features and the skipped utterances. Raise VsrError if every one is skipped.

    `train` skips an utterance that has a word without a pronunciation, as this does unless
    `decodes_unknown_words` is set.
    """
    skips = [
        skip
        for skip in dataset.skips.get_all()
        if skip.set == "test" and not (decodes_unknown_words and skip.stage == "lexicon")
    ]
    skipped_ids = {skip.id for skip in skips}
    utterances = [dataset.utterances[id_] for id_ in dataset.sets["test"] if id_ not in skipped_ids]
    features = extract(utterances, resources)
    skips += [Skip(id_, "test", "features", text) for id_, text in features.skip_reasons.items()]
    if not features.frame_counts:
        lines = [f"{skip.id}: {skip.reason}" for skip in skips[:_MAX_LISTED_SKIPS]]
        raise VsrError("\n  ".join([f"None of the {len(skips)} utterances can be used:", *lines]))
    return features, skips


def _score_hypotheses(
    model: ModelFile,
    dataset: Dataset,
    features: VisualFeatures,
    searches: Mapping[Task, ModelSearch],
    hypotheses: Mapping[Task, Mapping[str, list[str]]],
    skips: list[Skip],
) -> Evaluation:
    transcripts = {id_: dataset.transcripts[id_] for id_ in dataset.sets["test"]}
    lexicon = convert_lexicon(model, dataset.lexicon)
    scores: dict[Task, Score] = {}
    for task, search in searches.items():
        if task == "words":
            unscored_words = search.unscored_words | dataset.unscored_words
            scores[task] = score(transcripts, hypotheses[task], unscored_words)
        else:
            boundary = [SIL] if search.scores_silence else []
            units = build_unit_references(model, transcripts, lexicon, features)
            references = {id_: [*boundary, *labels, *boundary] for id_, labels in units.items()}
            scores[task] = score(references, hypotheses[task])
    unspelled_words = sorted(set().union(*transcripts.values()) - lexicon.keys())
    return Evaluation(model.header, dataset, features, searches, scores, skips, unspelled_words)


def _write_outputs(directory: Path, evaluation: Evaluation, results: RunResults) -> Analysis:
    for task, scored in evaluation.scores.items():
        sides = zip(("references", "hypotheses"), scored.extract_transcripts(), strict=True)
        for name, transcripts in sides:
            lines = (" ".join([escape_id(id_), *labels]) for id_, labels in transcripts.items())
            write_atomic(directory / name / f"test.{task}.txt", format_lines(lines))
    rows = [
        (id_, speaker, "test") for id_, speaker in evaluation.dataset.corpus.speaker_by_id.items()
    ]
    write_csv(directory / "utterances.csv", [("id", "speaker", "set"), *rows])
    if evaluation.features.frontend.settings.needs_video:
        evaluation.features.write_overlays(directory / "overlays")
    write_json(directory / RESULTS_FILE, results.model_dump(mode="json"))
    analysis = analyse(directory)
    write_atomic(directory / REPORT_FILE, render_html(build_analysis_page(analysis)))
    return analysis
