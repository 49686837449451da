"""Phoneme times from the corpus's own audio."""

from pathlib import Path
from typing import NamedTuple

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.features.audio import extract_audio_features
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.features.speech_activity import find_audible_region
from vsr_htk.htk.labels import Label
from vsr_htk.plan.executor import PlanExecutor
from vsr_htk.plan.initial_segments import segment_uniformly
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.settings import HmmSettings, PassCounts
from vsr_htk.plan.timed_label_settings import TimedLabelSettings
from vsr_htk.plan.trainer import AcousticModelTrainer, find_short_utterances
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.utils.errors import VsrError


class AudioAlignment(NamedTuple):
    alignments: Alignments
    unaligned: dict[str, str]
    """By id, why an utterance has no alignment."""
    executor: PlanExecutor | None
    """None if the alignments came from the cache."""
    start_times: dict[str, float]
    """By id, the time on the file's timeline, in seconds, from which its labels count."""


def build_audio_hmm_settings(settings: TimedLabelSettings) -> HmmSettings:
    """Monophones need more passes when they are to locate boundaries."""
    passes = PassCounts(timed=1, monophones=8, silence=4, mixtures=4)
    return HmmSettings(contexts="none", mixtures=settings.audio_mixtures, passes=passes)


def align_audio(
    directory: Path,
    resources: Resources,
    dataset: Dataset,
    settings: TimedLabelSettings,
    visual_features: FeatureSet | None,
    directory_frame_rate: float = 25.0,
) -> AudioAlignment:
    """Train HMMs on the training set's audio, and align every set with them."""
    hmm, cache = build_audio_hmm_settings(settings), resources.cache
    utterances = dataset.get_usable()
    features = extract_audio_features(
        utterances, cache, resources.workers, visual_features, directory_frame_rate
    )
    unaligned = features.skip_reasons | find_short_utterances(dataset, hmm, features)
    ids = {
        subset: [each.id for each in dataset.get_usable(subset) if each.id not in unaligned]
        for subset in dataset.sets
    }
    if not ids["train"]:
        raise VsrError(
            "`timed_labels.source` is `audio`, but no training utterance has usable audio: "
            f"{next(iter(unaligned.values()))}"
        )
    executor = None

    def compute_alignments() -> Alignments:
        nonlocal executor
        regions = {id_: find_audible_region(features.load_vectors(id_)) for id_ in ids["train"]}
        initial = {id_: segment_uniformly(id_, dataset, features, regions[id_]) for id_ in regions}
        trainer = AcousticModelTrainer(directory, resources, dataset, features, hmm, ids, initial)
        executor = trainer.executor
        # An utterance that the audio models drop is still usable by the visual ones.
        models, _ = trainer.train_models()
        return trainer.align_sets(models, list(ids))

    inputs = (features.cache_keys, ids, dataset.transcripts, dataset.lexicon)
    key = compute_cache_key(resources.engine.checksums, hmm, *inputs)
    if directory.exists():  # Its steps are cached, and one that is damaged or outdated runs again.
        cache.store("alignments", key, compute_alignments())
    stored = cache.get_or_compute("alignments", key, compute_alignments)
    alignments = {id_: [Label(*fields) for fields in labels] for id_, labels in stored.items()}
    failed_ids = [id_ for members in ids.values() for id_ in members if id_ not in alignments]
    unaligned |= dict.fromkeys(failed_ids, "its audio cannot be aligned with its transcript")
    return AudioAlignment(alignments, unaligned, executor, features.start_times)
