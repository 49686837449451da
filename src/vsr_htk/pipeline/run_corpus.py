"""The corpus of a finished run, for the values that its directory does not hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vsr_htk.config.load import load_recipe
from vsr_htk.corpus.read import scan_corpus
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.arrays import LIP_WEIGHTS_PREFIX, select_by_prefix
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.sources import collect_sources
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.runtime.cache import ReadOnlyCache
from vsr_htk.storage.run_files import RECIPE_FILE
from vsr_htk.storage.sweep_index import SWEEP_INDEX_FILE
from vsr_htk.utils.errors import InputError, VsrError

_MOVED_CORPUS_HINT = 'If the corpus has moved, pass overrides={"corpus.root": ...} to open_run.'


class RunCorpus:
    def __init__(
        self, run_directory: Path, overrides: Mapping[str, Any] | None, cache: str | Path | None
    ) -> None:
        if not (run_directory / RECIPE_FILE).is_file():
            raise InputError(run_directory, f"has no {RECIPE_FILE}, which names its corpus")
        recipe = load_recipe(run_directory / RECIPE_FILE, overrides)
        is_cell = (run_directory.parent / SWEEP_INDEX_FILE).is_file()
        default_cache = (run_directory.parent if is_cell else run_directory) / "cache"
        self._cache = ReadOnlyCache(Path(cache or default_cache).absolute())
        settings = recipe.corpus
        if settings.kind == "synthetic" and settings.root is None:
            settings = settings.model_copy(update={"root": self._cache.root / "synthetic"})
        try:
            corpus = scan_corpus(settings, recipe.features.needs_video)
        except VsrError as error:
            raise VsrError(f"{error}. {_MOVED_CORPUS_HINT}") from error
        self._utterances = {utterance.id: utterance for utterance in corpus.utterances}
        self._skip_reasons = {each.id: each.skip_reason for each in corpus.unusable_utterances}

    def get_utterance(self, utterance_id: str) -> Utterance:
        if utterance_id not in self._utterances:
            reason = self._skip_reasons.get(utterance_id, "it is not in the corpus")
            raise VsrError(f"{utterance_id}: {reason}. {_MOVED_CORPUS_HINT}")
        return self._utterances[utterance_id]

    def load_mouth_crops(self, utterance_id: str, frontend: Frontend) -> NDArray[np.uint8]:
        settings = frontend.settings
        spec = settings.input_spec._replace(supplied=None)
        sources, skip_reasons = collect_sources(
            [self.get_utterance(utterance_id)], spec, self._cache
        )
        if skip_reasons:
            raise VsrError(f"{skip_reasons[utterance_id]}. {_MOVED_CORPUS_HINT}")
        lip_weights = select_by_prefix(LIP_WEIGHTS_PREFIX, frontend.arrays)
        tracks = MouthTrackCache(settings.tracking_settings, None, lip_weights, self._cache)
        return tracks.load_inputs(sources[0])[0].rois
