"""`vsr-htk doctor`: a smoke test that uses every HTK program and every kind of step."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.htk.parameters import write_parameters
from vsr_htk.htk.scoring import Counts
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.decode_settings import DecodeSettings
from vsr_htk.plan.decoding import DecodingPlanner
from vsr_htk.plan.executor import PlanExecutor
from vsr_htk.plan.lang import HtkUtterance, Lang
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.training import plan_training
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import VsrError

_MEANS = {"sil": (0, 0), "a": (6, 0), "b": (0, 6), "c": (-6, -6)}
_LEXICON = {"ab": (("a", "b"),), "cb": (("c", "b"),), "ac": (("a", "c"),)}
_GRAMMAR = "$word = ab | cb | ac;\n( SENT-START $word $word $word SENT-END )\n"
_FRAMES_PER_UNIT = 8
_MIN_ACCURACY = 90


def run_smoke_test(engine: SelectedEngine) -> Counts:
    """Train triphones on well separated synthetic vectors, and return the word counts on more."""
    with tempfile.TemporaryDirectory() as temporary_directory, Workers() as workers, engine:
        directory = Path(temporary_directory)
        lang = Lang(("a", "b", "c"), {}, _LEXICON, _GRAMMAR, tuple(_LEXICON))
        utterances = {subset: _write_utterances(directory, subset) for subset in ("train", "test")}
        data = PlanData(directory, lang, utterances)
        context = PlanContext(HmmSettings(mixtures=(1, 2)), lang, dimension=2, data=data)
        executor = PlanExecutor(directory, Resources(engine, Cache(directory / "cache"), workers))
        models = executor.run_plan(plan_training(context), context)
        planner = DecodingPlanner(context, DecodeSettings(), models, has_dev=False)
        executor.run_plan(planner.plan_decoding(), context)
    if dropped := context.outputs.dropped:
        name, step_name, reason = dropped[0]
        raise VsrError(f"The smoke test lost the utterance {name} in {step_name}: {reason}.")
    counts = context.outputs.get_final_decodings()["test", "words"].score.counts
    if (counts.accuracy or 0) < _MIN_ACCURACY:
        raise VsrError(
            f"The {engine.name} engine ran, but recognised only {counts.H} of {counts.N} words "
            f"in the smoke test, where an accuracy of {_MIN_ACCURACY}% is expected."
        )
    return counts


def _write_utterances(work_directory: Path, subset: str) -> list[HtkUtterance]:
    generator = np.random.default_rng(len(subset))
    (work_directory / "data").mkdir(exist_ok=True)
    utterances = []
    for index, words in enumerate(product(_LEXICON, repeat=3)):
        units = ["sil", *(unit for word in words for unit in _LEXICON[word][0]), "sil"]
        means = np.repeat([_MEANS[unit] for unit in units], _FRAMES_PER_UNIT, axis=0)
        utterances.append(HtkUtterance(f"{subset}{index}", len(means), words))
        write_parameters(work_directory / utterances[-1].path, generator.normal(means), 0.02)
    return utterances
