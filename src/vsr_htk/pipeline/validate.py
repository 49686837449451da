"""`vsr-htk validate`: everything that would stop a run or skip an utterance, in one pass."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vsr_htk.config.load import load_recipe
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.pipeline.run_state import RunContext, RunState, load_run_context
from vsr_htk.pipeline.stages import select_stages
from vsr_htk.plan.resources import Resources
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.progress import Progress
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.display import Summarised
from vsr_htk.utils.errors import VsrError


@dataclass(frozen=True, repr=False)
class ValidationResult(Summarised):
    sets: dict[str, int]
    """The number of utterances in each set."""
    errors: list[str]
    """Each of these stops a run."""
    unusable: list[tuple[str, str]]
    """Ids and skip reasons. An utterance may have several."""
    unaligned: dict[str, str]
    """By id, why an utterance that training can use has no timed labels."""
    video_warnings: dict[str, str]
    """By id, the defects of a video that can be used."""

    def summarise_fields(self) -> dict[str, object]:
        return {
            **self.sets,
            "errors": len(self.errors),
            "unusable": len({id_ for id_, _ in self.unusable}),
            "video warnings": len(self.video_warnings),
        }


def validate(
    recipe: str | Path,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress | None = None,
    engine: str = "auto",
) -> ValidationResult:
    """Check a recipe's corpus as `train` would on `engine`, reading every video."""
    loaded_recipe = load_recipe(recipe, overrides)
    with tempfile.TemporaryDirectory() as temporary_directory, Workers(jobs, progress) as workers:
        cache_root = Path(cache or temporary_directory).absolute()
        resources = Resources(SelectedEngine(engine), Cache(cache_root), workers)
        return _validate_stages(
            load_run_context(loaded_recipe, Path(temporary_directory), resources)
        )


def _validate_stages(context: RunContext) -> ValidationResult:
    dataset, state = context.dataset, RunState()
    errors = list(dataset.errors)
    unusable = {(skip.id, skip.reason) for skip in dataset.skips.get_all()}
    for stage in select_stages(context.recipe):
        if stage.validate is None:
            continue
        try:
            state, skipped, subsets = stage.validate(context, state)
        except VsrError as error:
            errors.append(str(error))
        else:
            unusable |= {(id_, skip.reason) for id_, skip in skipped.items()}
            dataset.skips.add_skips(skipped, subsets)
    if violation := dataset.skips.find_violation():
        errors.append(violation[0])
    set_sizes = {name: len(ids) for name, ids in dataset.sets.items()}
    warnings = dict(state.features.video_warnings) if state.features else {}
    errors = list(dict.fromkeys(errors))
    return ValidationResult(set_sizes, errors, sorted(unusable), dict(state.unaligned), warnings)
