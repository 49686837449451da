"""The results.json of an evaluation."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.skips import Skip
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.htk.scoring import Score
from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.bigram import BackoffBigram
from vsr_htk.lang.coverage import measure_coverage
from vsr_htk.lang.silence import SIL
from vsr_htk.pipeline.evaluate_decoding import ModelSearch
from vsr_htk.pipeline.evaluate_streams import describe_stream_usage
from vsr_htk.plan.decode_settings import Task
from vsr_htk.storage.model_export import compute_clip_fingerprint
from vsr_htk.storage.model_file import ModelHeader
from vsr_htk.storage.results import (
    AudioRecord,
    EvaluationRecord,
    ModelSize,
    RunResults,
    SetOverlap,
    StreamUsage,
)
from vsr_htk.storage.results_builder import (
    build_pretraining_overlap,
    get_library_versions,
    list_video_notes,
)
from vsr_htk.utils.messages import format_truncated_list


class Evaluation(NamedTuple):
    """Everything that was computed for one model and one test set."""

    header: ModelHeader
    dataset: Dataset
    features: VisualFeatures
    searches: Mapping[Task, ModelSearch]
    scores: Mapping[Task, Score]
    skips: list[Skip]
    unspelled_words: list[str]
    """The reference words that have no pronunciation in the model's units."""


def build_evaluation_results(
    evaluation: Evaluation,
    *,
    model_path: str,
    corpus_path: str,
    model_checksum: str,
    engine: SelectedEngine,
    audio: AudioRecord | None,
    usages: Mapping[str, StreamUsage],
    seconds: Mapping[str, float],
) -> RunResults:
    header, dataset, features, searches, scores, skips, _ = evaluation
    ids, overlap = dataset.sets["test"], _find_overlap(header, features)
    training_ids = overlap["train"].utterances if overlap else []
    states = next(iter(searches.values())).models.list_states()
    missing = [
        {"id": id_, "set": "test", "task": task}
        for task, scored in scores.items()
        for id_, hypothesis in scored.extract_transcripts()[1].items()
        if not hypothesis
    ]
    fields = {
        "resubstitution": len(training_ids) == len(features.frame_counts),
        "engine": engine.name,
        "name": header.name,
        "synthetic": dataset.corpus.synthetic,
        "planted": dataset.corpus.planted_classes,
        "units": {
            "kind": "visemes" if header.viseme_classes else "phonemes",
            "map": None,
            "labels": [unit for unit in header.names.get("phones", {}).values() if unit != SIL],
        },
        "scores": {"test": {task: scored.counts.to_dict() for task, scored in scores.items()}},
        "sentence_accuracy": {"test": {task: s.sentence_accuracy for task, s in scores.items()}},
        "language_model": _summarise_language_model(evaluation),
        "evaluation": EvaluationRecord(
            model=model_path, corpus=corpus_path, overlap=overlap, streams=dict(usages)
        ),
        "audio": audio,
        "pretraining_overlap": build_pretraining_overlap(dataset, features.frontend.settings),
        "model": header.size
        or ModelSize(
            states=len(states),
            gaussians=sum(len(state.weights) for state in states),
            trees=None,
            tied_states=None,
        ),
        "utterances": {"test": {"given": len(ids), "used": len(features.frame_counts)}},
        "skipped": [asdict(skip) for skip in skips],
        "no_hypothesis": missing,
        "chosen": {},
        "tuning": [],
        "training": [],
        "notes": [
            *([describe_stream_usage(list(usages.values()))] if usages else []),
            *_list_notes(evaluation, list(dict.fromkeys(entry["id"] for entry in missing))),
        ],
        "tracking": features.tracking_counts,
        "video_warnings": features.video_warnings,
        "features": {"dimension": features.dimension, "rate": round(1 / features.frame_period, 6)},
        "seconds": {name: round(value, 3) for name, value in seconds.items()},
        "step_seconds": {},
        "versions": get_library_versions() | engine.get_versions(),
        "checksums": {"model_file": model_checksum, **engine.checksums},
    }
    return RunResults.model_validate(fields)


def _summarise_language_model(evaluation: Evaluation) -> dict[str, object] | None:
    if not (search := evaluation.searches.get("words")):
        return None
    references, _ = evaluation.scores["words"].extract_transcripts()
    vocabulary = set(map(make_symbol, search.vocabulary))
    sentences = ([make_symbol(word) for word in words] for words in references.values())
    coverage = measure_coverage(sentences, vocabulary, BackoffBigram.from_network(search.network))
    return {"kind": "model", "vocabulary": len(vocabulary), "sets": {"test": coverage._asdict()}}


def _find_overlap(header: ModelHeader, features: VisualFeatures) -> dict[str, SetOverlap] | None:
    if header.sets is None:
        return None
    sources = {id_: x for id_, x in features.sources.items() if id_ in features.frame_counts}
    fingerprints = {id_: compute_clip_fingerprint(source) for id_, source in sources.items()}
    speakers = sorted({source.speaker for source in sources.values()})
    overlap = {}
    for subset, record in header.sets.items():
        clips, names = set(record.clips), {name.lower() for name in record.speakers}
        overlap[subset] = SetOverlap(
            utterances=[id_ for id_, fingerprint in fingerprints.items() if fingerprint in clips],
            speakers=[speaker for speaker in speakers if speaker.lower() in names],
        )
    return overlap


def _list_notes(evaluation: Evaluation, ids_without_hypothesis: list[str]) -> list[str]:
    notes = [evaluation.header.notice] if evaluation.header.notice else []
    if evaluation.header.sets is None:
        notes.append(
            "The model file does not record its training data, so these clips and speakers may "
            "have been in it."
        )
    if ids_without_hypothesis:
        names = format_truncated_list(ids_without_hypothesis)
        notes.append(f"Utterances with no hypothesis, scored as deletions: {names}.")
    if "words" in evaluation.scores:
        vocabulary = evaluation.searches["words"].vocabulary
        references, _ = evaluation.scores["words"].extract_transcripts()
        words = [word for reference in references.values() for word in reference]
        if unknown := [word for word in words if word not in vocabulary]:
            notes.append(
                f"{len(unknown)} of {len(words)} reference words are out of the model's "
                f"vocabulary, and count as errors: {format_truncated_list(sorted(set(unknown)))}."
            )
    if evaluation.unspelled_words and "phones" in evaluation.scores:
        notes.append(
            "No pronunciation, so left out of the phoneme references: "
            f"{format_truncated_list(evaluation.unspelled_words)}. Add them with "
            "--set lexicon.dictionary=FILE."
        )
    return [*notes, *list_video_notes(evaluation.features)]
