"""What a stage is given and what it returns, and the loading of a recipe's dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from vsr_htk.config.schema import Recipe
from vsr_htk.corpus.dataset import Dataset, build_dataset
from vsr_htk.corpus.read import scan_corpus
from vsr_htk.corpus.skips import SkipReasons
from vsr_htk.corpus.synthetic.clips import list_pending_clips
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.features.audio import AudioFeatures
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.inputs.timeline import convert_to_file_times
from vsr_htk.features.noise import read_noise_halves
from vsr_htk.pipeline import limits
from vsr_htk.pipeline.setup_checks import check_setup
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.decoding import FinalSystem
from vsr_htk.plan.htk_setup import HtkSetup, load_htk_setup
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.symbols import SymbolTable
from vsr_htk.plan.trainer import AcousticModelTrainer
from vsr_htk.plan.training import TrainedModels
from vsr_htk.storage.results import SnrWeight
from vsr_htk.utils.errors import VsrError

DATASET_SECTIONS = ("corpus", "lexicon", "split")
"""The recipe sections that select a run's utterances and pronunciations."""


@dataclass(frozen=True)
class RunContext:
    recipe: Recipe
    directory: Path
    resources: Resources
    dataset: Dataset
    setup: HtkSetup = field(default_factory=HtkSetup)


@dataclass(frozen=True)
class RunState:
    """The values that the stages so far have produced."""

    features: VisualFeatures | None = None
    """The visual vectors until the stage `audio_stream`, which appends the MFCCs to them."""
    visual: VisualFeatures | None = None
    """After that stage, the visual vectors alone."""
    audio: AudioFeatures | None = None
    """The clean audio, if the recipe has the feature set `mfcc`."""
    training_copies: Mapping[str, str] = field(default_factory=dict)
    """By its own id, the training utterance that each further noisy copy is made from."""
    audio_weights: Mapping[Task, Sequence[SnrWeight]] = field(default_factory=dict)
    alignments: Alignments = field(default_factory=dict)
    """Phoneme times, which replace the flat start."""
    unaligned: Mapping[str, str] = field(default_factory=dict)
    """By id, why an utterance has no phoneme times."""
    initial_segments: Alignments = field(default_factory=dict)
    """Uniform times within the speech region, for when there are no `alignments`."""
    start_times: Mapping[str, float] = field(default_factory=dict)
    """By id, the time on the file's timeline from which audio `alignments` count, in seconds."""
    bootstrap_alignments: Alignments = field(default_factory=dict)
    trainer: AcousticModelTrainer | None = None
    models: TrainedModels | None = None
    systems: Mapping[Task, FinalSystem] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=lambda: {"features": 0.0, "hmm": 0.0})

    def get_features(self) -> VisualFeatures:
        assert self.features is not None, "the features stage has not run"
        return self.features

    def get_audio(self) -> AudioFeatures:
        assert self.audio is not None, "the recipe has no audio stream"
        return self.audio

    def get_file_alignments(self) -> Alignments:
        """Return `alignments` with times on each file's timeline."""
        return convert_to_file_times(self.alignments, self.start_times)

    def get_trainer(self) -> AcousticModelTrainer:
        assert self.trainer is not None, "the training stage has not run"
        return self.trainer


class StageResult(NamedTuple):
    state: RunState
    skipped: SkipReasons = MappingProxyType({})
    skipped_subsets: tuple[str, ...] | None = None
    """The sets that lose the skipped utterances; by default, all."""


def load_run_context(recipe: Recipe, directory: Path, resources: Resources) -> RunContext:
    """Read the corpus, split and lexicon. Their errors are left in `dataset.errors`."""
    settings = recipe.corpus
    if settings.kind == "synthetic" and settings.root is None:
        settings = settings.model_copy(update={"root": resources.cache.root / "synthetic"})
    corpus = scan_corpus(settings, recipe.features.needs_video)
    dataset = build_dataset(
        corpus,
        recipe.split,
        recipe.lexicon,
        recipe.skipping,
        recipe.decode.words.grammar,
        recipe.hmm.units == "words",
    )
    dataset.errors += _check_published_results(recipe) + _check_noise_file(recipe)
    setup = HtkSetup()
    try:
        setup = load_htk_setup(recipe.htk, recipe.hmm)
        if not dataset.errors:
            dataset.errors += _check_plan(recipe, dataset, setup, resources.engine)
    except VsrError as error:
        dataset.errors.append(str(error))
    root = settings.root if settings.kind == "synthetic" else None
    if root and (clips := list_pending_clips(settings.synthetic, root)):
        from vsr_htk.corpus.synthetic.generate import write_clip

        resources.workers.map(write_clip, clips, "Render the synthetic corpus")
    return RunContext(recipe, directory, resources, dataset, setup)


def _check_plan(
    recipe: Recipe, dataset: Dataset, setup: HtkSetup, engine: SelectedEngine
) -> list[str]:
    dimension, rate = limits.predict_vectors(recipe, dataset)
    lang = SymbolTable(recipe.hmm, dataset.lexicon).build_lang(dataset.grammar)
    final_dimension = None if recipe.features.needs_alignments else dimension
    stream_widths = recipe.features.stream_widths
    context = PlanContext(
        recipe.hmm, lang, final_dimension, setup=setup, stream_widths=stream_widths
    )
    is_modelled = recipe.needs_bootstrap or not recipe.features.needs_alignments
    errors = [
        *limits.check_vector_limits(dimension if is_modelled else None, rate, engine.name),
        *limits.check_search_limits(recipe, context, engine.name),
    ]
    return errors or list(check_setup(recipe, context, engine))


def _check_noise_file(recipe: Recipe) -> list[str]:
    if recipe.features.uses_audio and isinstance(recipe.noise.kind, Path):
        try:
            read_noise_halves(recipe.noise.kind)
        except VsrError as error:
            return [f"noise.kind: {error}; expected `white`, `babble` or an audio file"]
    return []


def _check_published_results(recipe: Recipe) -> list[str]:
    """Return an error for each entry of `published` that the report could not read."""
    errors = []
    for name in recipe.published:
        from vsr_htk.analysis.matrix_files import read_confusion_csv
        from vsr_htk.analysis.published.matrices import MATRICES

        if name not in MATRICES:
            try:
                read_confusion_csv(Path(name))
            except VsrError as error:
                errors.append(f"published: {error}; expected {', '.join(MATRICES)} or a CSV file")
    return errors
