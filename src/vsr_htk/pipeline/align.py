"""`vsr-htk align`: the audio alignment stage alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from vsr_htk.config.load import load_recipe
from vsr_htk.pipeline.execution import ExecutionOptions
from vsr_htk.pipeline.run_state import RunState
from vsr_htk.pipeline.stages import AUDIO_ALIGNMENT, run_stages
from vsr_htk.pipeline.train import load_checked_context
from vsr_htk.storage.outputs import BackupGuard
from vsr_htk.storage.recipe_origin import list_inputs, record_origin, select_output_directory
from vsr_htk.storage.run_files import ALIGNMENT_DIRECTORY, AUDIO_DIRECTORY, write_alignments
from vsr_htk.storage.run_writer import check_work_inputs, create_journal
from vsr_htk.utils.display import Summarised


class _AlignFields(NamedTuple):
    directory: Path
    """The directory of phones.mlf, words.mlf and textgrids/."""
    unaligned: dict[str, str]
    """By id, why an utterance has no alignment."""


class AlignResult(Summarised, _AlignFields):
    def summarise_fields(self) -> dict[str, object]:
        return {"directory": self.directory, "unaligned utterances": len(self.unaligned)}


def align(
    recipe: str | Path,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    **execution: Any,
) -> AlignResult:
    """Align a corpus's audio. Return the directory of labels and, by id, why any are missing."""
    loaded_recipe = load_recipe(recipe, overrides)
    directory = select_output_directory(recipe, loaded_recipe, out, "-alignments")
    inputs = list_inputs(recipe, loaded_recipe)
    with ExecutionOptions(**execution).acquire_resources(directory, "align") as resources:
        record_origin(recipe, directory)
        check_work_inputs(directory, [AUDIO_DIRECTORY], inputs)
        context = load_checked_context(loaded_recipe, directory, resources)
        create_journal(directory)
        state = run_stages([AUDIO_ALIGNMENT], context, RunState())
        guard = BackupGuard(directory, "align", inputs)
        with guard.stage_files(remove_stale=True) as staging_directory:
            write_alignments(staging_directory / ALIGNMENT_DIRECTORY, state.get_file_alignments())
    skip_reasons = {skip.id: skip.reason for skip in context.dataset.skips.get_all()}
    return AlignResult(directory / ALIGNMENT_DIRECTORY, {**skip_reasons, **state.unaligned})
