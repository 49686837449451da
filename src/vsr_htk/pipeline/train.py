"""`vsr-htk train`: running every stage, and writing the run directory."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vsr_htk.config.load import load_recipe
from vsr_htk.config.schema import Recipe
from vsr_htk.pipeline.execution import ExecutionOptions
from vsr_htk.pipeline.run import summarise_run
from vsr_htk.pipeline.run_state import RunContext, RunState, load_run_context
from vsr_htk.pipeline.stages import (
    DECODING_STAGES,
    PREPARATION_STAGES,
    TRAINING_STAGES,
    run_stages,
    select_stages,
)
from vsr_htk.plan.alternatives import write_alternatives
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.symbols import SymbolTable
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.storage import run_files
from vsr_htk.storage.checksums import (
    read_checksums,
    verify_files,
)
from vsr_htk.storage.model_export import export_model
from vsr_htk.storage.model_file import MODEL_FILE, write_model_file
from vsr_htk.storage.recipe_origin import (
    list_inputs,
    list_named_paths,
    record_origin,
    select_output_directory,
)
from vsr_htk.storage.results import RESULTS_FILE, RunResults, read_results
from vsr_htk.storage.results_builder import build_results
from vsr_htk.storage.run_files import REPORT_FILE
from vsr_htk.storage.run_writer import RunWriter
from vsr_htk.utils.display import Summarised
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import write_atomic, write_json
from vsr_htk.utils.messages import raise_errors

if TYPE_CHECKING:
    from vsr_htk.analysis.outcome import Analysis


@dataclass(frozen=True, repr=False)
class TrainResult(Summarised):
    directory: Path
    results: dict[str, Any]
    """The content of results.json."""
    analysis: Analysis | None
    """None if the run was already complete."""

    def summarise_fields(self) -> dict[str, object]:
        return summarise_run(self.directory, self.results)


def train(
    recipe: str | Path,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    **execution: Any,
) -> TrainResult:
    """Train and test a recipe. Further keywords are `engine`, `jobs`, `cache` and `scheduler`."""
    loaded_recipe = load_recipe(recipe, overrides)
    directory = select_output_directory(recipe, loaded_recipe, out)
    writer = RunWriter(directory, loaded_recipe, list_inputs(recipe, loaded_recipe))
    with ExecutionOptions(**execution).acquire_resources(directory, "train") as resources:
        record_origin(recipe, directory)
        results, analysis = complete_run(writer, resources), None
        writer.publish_results()
        if not writer.has_pages():
            with writer.replace_pages():
                analysis = write_run_report(directory)
    return TrainResult(directory, results.model_dump(mode="json"), analysis)


def load_checked_context(recipe: Recipe, directory: Path, resources: Resources) -> RunContext:
    """Load a recipe's dataset, and raise any error that is known before video is read."""
    context = load_run_context(recipe, directory, resources)
    raise_errors(context.dataset.errors)
    context.dataset.skips.check_limit()
    return context


def prepare_run(writer: RunWriter, resources: Resources) -> tuple[RunContext, RunState]:
    context = load_checked_context(writer.recipe, writer.directory, resources)
    writer.prepare_directory(_list_work_directories(writer.recipe))
    stages = select_stages(writer.recipe, PREPARATION_STAGES)
    return context, run_stages(stages, context, RunState())


def complete_run(writer: RunWriter, resources: Resources) -> RunResults:
    """Do whatever is not done yet in the run directory, which the caller has locked.

    New results are only staged. The earlier ones stay until `writer.publish_results`.
    """
    start_time = time.perf_counter()
    context, state = prepare_run(writer, resources)
    input_hash = _hash_inputs(context, state)
    previous = _read_matching_results(writer.directory, input_hash)
    # A sweep's finished cell lacks intermediate models, so its steps would all be run again.
    if previous and read_checksums(writer.directory).pruned and _is_intact(writer.directory):
        return previous
    writer.write_initial_recipe()
    stages = select_stages(writer.recipe, (*TRAINING_STAGES, *DECODING_STAGES))
    state = run_stages(stages, context, state)
    has_run_steps = bool(state.get_trainer().executor.step_seconds)
    if previous and not has_run_steps and _is_intact(writer.directory, include_steps=False):
        return previous
    with writer.stage_results(_list_work_directories(writer.recipe)) as staging_directory:
        return _write_results(staging_directory, context, state, input_hash, start_time)


def _write_results(
    directory: Path, context: RunContext, state: RunState, input_hash: str, start_time: float
) -> RunResults:
    recipe, dataset = context.recipe, context.dataset
    trainer, features = state.get_trainer(), state.get_features()
    run_files.write_transcripts(directory, dataset, trainer)
    write_alternatives(directory / "hypotheses", trainer, state.systems)
    run_files.write_dataset_files(directory, dataset, trainer, features.start_times)
    if recipe.timed_labels.source == "audio":
        run_files.write_alignments(
            directory / run_files.ALIGNMENT_DIRECTORY, state.get_file_alignments()
        )
    if recipe.features.needs_video:
        features.write_overlays(directory / "overlays")
    results = build_results(
        *(recipe, dataset, features, trainer, state.systems),
        engine=context.resources.engine,
        unaligned=state.unaligned,
        audio_weights=state.audio_weights,
        seconds={**state.seconds, "total": time.perf_counter() - start_time},
        input_hash=input_hash,
    )
    is_realigned = recipe.decode.phones.references == "realigned"
    monophones = state.models.monophones if state.models and is_realigned else None
    model = export_model(
        *(recipe.name, features, trainer, state.systems, monophones, dataset.text_rules),
        size=results.model,
        audio_weights=state.audio_weights,
    )
    write_model_file(directory / MODEL_FILE, model)
    write_json(directory / RESULTS_FILE, results.model_dump(mode="json"))
    return results


def write_run_report(run_directory: Path) -> Analysis:
    """Analyse a finished run, and write its audit.html and report.html."""
    from vsr_htk.pipeline.analyse import analyse
    from vsr_htk.pipeline.audit import write_run_audit
    from vsr_htk.report.analysis_page import build_analysis_page
    from vsr_htk.report.html import render_html

    write_run_audit(run_directory)
    analysis = analyse(run_directory)
    write_atomic(run_directory / REPORT_FILE, render_html(build_analysis_page(analysis)))
    return analysis


def _hash_inputs(context: RunContext, state: RunState) -> str:
    dataset = context.dataset
    symbols = SymbolTable(context.recipe.hmm, dataset.lexicon)
    # The corpus and the features can name large directories, and are hashed as they were read.
    settings = context.recipe.model_dump(mode="json", exclude={"corpus", "features", "sweep"})
    return compute_cache_key(
        context.recipe,
        [hash_file(path) for path in list_named_paths(settings)],
        context.resources.engine.checksums,
        state.get_features().cache_keys,
        state.audio and state.audio.cache_keys,
        (dataset.sets, dataset.transcripts, dataset.lexicon, dataset.grammar, state.alignments),
        dataset.text_rules,
        (dataset.corpus.speaker_by_id, symbols.lexicon, symbols.unit_symbols),
    )


def _read_matching_results(directory: Path, input_hash: str) -> RunResults | None:
    """Return the directory's results if they are complete, and come from the same inputs."""
    try:
        results = read_results(directory)
        is_complete = bool(read_checksums(directory).files)
    except InputError:
        return None
    return results if is_complete and results.checksums.get("inputs") == input_hash else None


def _is_intact(directory: Path, include_steps: bool = True) -> bool:
    try:
        checks = verify_files(directory, include_steps)
    except InputError:
        return False
    return all(check.status in ("unchanged", "pruned") for check in checks)


def _list_work_directories(recipe: Recipe) -> set[str]:
    return {stage.directory for stage in select_stages(recipe) if stage.directory}
