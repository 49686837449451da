"""Collecting what a model file needs to recognise new video."""

from collections.abc import Mapping, Sequence

from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.inputs.sources import Source
from vsr_htk.lang.lexicon import TextRules
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.decoding import FinalSystem
from vsr_htk.plan.steps import ModelPaths
from vsr_htk.plan.trainer import AcousticModelTrainer
from vsr_htk.runtime.hashing import hash_values
from vsr_htk.storage.model_file import (
    MONOPHONE_FILES,
    SEARCH_FILES,
    ModelFile,
    ModelHeader,
    SearchHeader,
    SetRecord,
)
from vsr_htk.storage.results import ModelSize, SnrWeight

_FINGERPRINT_LENGTH = 16


def export_model(
    name: str,
    features: VisualFeatures,
    trainer: AcousticModelTrainer,
    systems: Mapping[Task, FinalSystem],
    reference_models: ModelPaths | None = None,
    text_rules: TextRules | None = None,
    size: ModelSize | None = None,
    audio_weights: Mapping[Task, Sequence[SnrWeight]] | None = None,
) -> ModelFile:
    """Use the same files that decoded the test set, so that new video is decoded identically.

    `reference_models` are the monophones that chose the pronunciations of the references, if any.
    """
    frontend_header, arrays = features.frontend.to_stored()
    symbols, texts, searches = trainer.symbols, {}, {}
    for task, system in systems.items():
        paths = (*system.models, system.search.dictionary, system.search.network)
        for member, path in zip(SEARCH_FILES, paths, strict=True):
            texts[f"{task}/{member}"] = (trainer.executor.directory / path).read_bytes()
        audio_weight = system.parameters.audio_weight
        searches[task] = SearchHeader(
            contexts=system.search.contexts,
            penalty=float(system.parameters.penalty),
            scale=system.scale,
            beam=system.beam,
            audio_weight=None if audio_weight is None else float(audio_weight),
            weights_by_snr=tuple((audio_weights or {}).get(task, ())),
        )
    for member, path in zip(MONOPHONE_FILES, reference_models or (), strict=False):
        texts[member] = (trainer.executor.directory / path).read_bytes()
    visemes = symbols.viseme_map
    header = ModelHeader(
        name=name,
        frontend=frontend_header,
        searches=searches,
        longest_utterance=max(features.frame_counts.values()),
        names={"words": symbols.word_names, "phones": symbols.unit_names},
        lexicon=symbols.unit_lexicon,
        viseme_classes={k: tuple(v) for k, v in visemes.classes.items()} if visemes else None,
        joins_next=tuple(sorted(visemes.joins_next)) if visemes else (),
        sets={subset: _record_set(features, trainer, subset) for subset in ("train", "dev")},
        realigns_references=reference_models is not None,
        text_rules=text_rules,
        size=size,
    )
    return ModelFile(header, arrays, texts)


def compute_clip_fingerprint(source: Source) -> str:
    """Return a hash of the content of `source`, which depends on neither its id nor its path."""
    return hash_values(source.digests)[:_FINGERPRINT_LENGTH]


def _record_set(features: VisualFeatures, trainer: AcousticModelTrainer, subset: str) -> SetRecord:
    ids = [trainer.ids[utterance.name] for utterance in trainer.data.get_utterances(subset)]
    sources = [features.sources[id_] for id_ in ids if id_ in features.sources]
    return SetRecord(
        speakers=tuple(sorted({source.speaker for source in sources})),
        clips=tuple(sorted(map(compute_clip_fingerprint, sources))),
    )
