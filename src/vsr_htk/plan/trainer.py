"""A set of HMMs in its work directory: the visual system, its bootstrap, or the audio aligner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.skips import SkipReason, SkipReasons
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.features.feature_set import FeatureSet
from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.htk.strings import make_symbol
from vsr_htk.lang.contexts import get_centre_unit
from vsr_htk.lang.silence import SIL
from vsr_htk.plan.alignment import plan_alignment
from vsr_htk.plan.context import PlanContext, assign_state_counts
from vsr_htk.plan.data import PlanData
from vsr_htk.plan.decode_settings import DecodeSettings, Task
from vsr_htk.plan.decoding import DecodingPlanner, FinalSystem
from vsr_htk.plan.executor import PlanExecutor
from vsr_htk.plan.htk_setup import HtkSetup
from vsr_htk.plan.lang import HtkUtterance
from vsr_htk.plan.parameter_files import assign_htk_names, write_parameter_files
from vsr_htk.plan.resources import Resources
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.step_outputs import PlanOutputs
from vsr_htk.plan.steps import DecodingParameters, Plan
from vsr_htk.plan.symbols import SymbolTable
from vsr_htk.plan.training import Start, TrainedModels, plan_training


class ConditionResult(NamedTuple):
    parameters: dict[Task, DecodingParameters]
    outputs: PlanOutputs


def count_transcript_states(dataset: Dataset, hmm: HmmSettings) -> dict[str, int]:
    """Return the number of states that each training utterance must pass through, by id."""
    symbols = SymbolTable(hmm, dataset.lexicon)
    state_counts = assign_state_counts(hmm, symbols.build_lang(None))
    word_counts = {
        word: sum(state_counts[unit] for unit in symbols.lexicon[symbol][0])
        for word, symbol in symbols.word_symbols.items()
    }
    silence_count = 0 if hmm.optional_silence else 2 * state_counts[SIL]
    return {
        utterance.id: silence_count + sum(word_counts[word] for word in utterance.words)
        for utterance in dataset.get_usable("train")
    }


def find_short_utterances(
    dataset: Dataset, hmm: HmmSettings, features: FeatureSet
) -> dict[str, str]:
    """Return the skip reason of each training utterance with fewer frames than states."""
    return {
        id_: f"too short: it has {features.frame_counts[id_]} frames, and the states of its "
        f"transcript need {state_count}; a higher `features.rate` gives more frames"
        for id_, state_count in count_transcript_states(dataset, hmm).items()
        if features.frame_counts.get(id_, state_count) < state_count
    }


class AcousticModelTrainer:
    def __init__(
        self,
        directory: Path,
        resources: Resources,
        dataset: Dataset,
        features: FeatureSet,
        hmm: HmmSettings,
        ids: Mapping[str, Sequence[str]],
        alignments: Alignments,
        score_silence: bool = False,
        setup: HtkSetup | None = None,
    ) -> None:
        """`ids` has the usable utterances by subset; other dev and test ones count as deletions.

        With `alignments`, training starts from their segments instead of a flat start.
        """
        self.symbols = SymbolTable(hmm, dataset.lexicon)
        self.names = assign_htk_names(id_ for members in dataset.sets.values() for id_ in members)
        self.ids = {name: id_ for id_, name in self.names.items()}
        self._usable_names = {id_: self.names[id_] for members in ids.values() for id_ in members}
        self._resources = resources
        self._features = features
        self._hmm = hmm
        self._alignments = alignments
        lang = self.symbols.build_lang(dataset.grammar, dataset.unscored_words)
        self._state_counts = assign_state_counts(hmm, lang)

        def build_utterance(id_: str) -> HtkUtterance:
            frame_count = features.frame_counts[id_] if id_ in self._usable_names else 0
            words = tuple(map(make_symbol, dataset.transcripts[id_]))
            segments = self._build_segments(id_, dataset.transcripts[id_], frame_count)
            utterance = HtkUtterance(
                self.names[id_],
                frame_count,
                words,
                segments,
                speaker=dataset.utterances[id_].speaker if frame_count else "",
                missing_stream=features.missing_streams.get(id_),
            )
            if hmm.optional_silence and frame_count:
                return replace(utterance, edge_silences=self._find_edge_silences(utterance))
            return utterance

        self._utterances = {
            subset: list(
                map(build_utterance, members if subset == "train" else dataset.sets[subset])
            )
            for subset, members in ids.items()
        }
        self.data = PlanData(directory, lang, self._utterances, score_silence)
        self.context = PlanContext(
            hmm,
            lang,
            features.dimension,
            self.data,
            setup=setup or HtkSetup(),
            stream_widths=features.stream_widths,
        )
        self.executor = PlanExecutor(directory, resources)

    def train_models(self, start: Start = "aligned") -> tuple[TrainedModels, SkipReasons]:
        """Write the parameter files and train. Also return the utterances that HTK dropped."""
        progress = self._resources.workers.progress
        self.executor.digests |= write_parameter_files(
            self.executor.directory, self._features, self._usable_names, progress
        )
        plan = plan_training(self.context, start if self._alignments else "flat")
        models = self._run_plan(plan)
        skipped: dict[str, SkipReason] = {}
        for name, step_name, reason in self.context.outputs.dropped:
            skipped.setdefault(self.ids[name], SkipReason(step_name, reason))
        return models, skipped

    def decode_sets(self, models: TrainedModels, decode: DecodeSettings) -> dict[Task, FinalSystem]:
        """Tune on dev, then recognise and score the test set."""
        has_dev = bool(self.data.get_utterances("dev"))
        planner = DecodingPlanner(self.context, decode, models, has_dev)
        return self._run_plan(planner.plan_decoding())

    def decode_condition(
        self,
        name: str,
        features: FeatureSet,
        models: TrainedModels,
        decode: DecodeSettings,
        subsets: Sequence[str] = ("dev", "test"),
    ) -> ConditionResult:
        """As `decode_sets`, with other `features` for the utterances of `subsets`.

        `name`, of lower-case letters, digits and underscores, ends the names of its steps.
        """

        def convert_utterance(utterance: HtkUtterance) -> HtkUtterance:
            id_ = self.ids[utterance.name]
            return replace(
                utterance,
                frame_count=features.frame_counts.get(id_, 0) if utterance.frame_count else 0,
                missing_stream=features.missing_streams.get(id_),
                condition=name,
            )

        utterances = {s: list(map(convert_utterance, self._utterances.get(s, ()))) for s in subsets}
        data = self.data.replace_utterances({"dev": [], "test": []} | utterances)
        names = {self.ids[each.name]: each.name for s in subsets for each in data.get_utterances(s)}
        self.executor.digests |= write_parameter_files(
            self.executor.directory, features, names, self._resources.workers.progress, name
        )
        context = replace(self.context, data=data, outputs=PlanOutputs(), step_suffix=f"_{name}")
        planner = DecodingPlanner(context, decode, models, bool(data.get_utterances("dev")))
        systems = self._run_plan(planner.plan_decoding(include_test="test" in subsets), context)
        parameters = {task: system.parameters for task, system in systems.items()}
        return ConditionResult(parameters, context.outputs)

    def align_sets(self, models: TrainedModels, subsets: Sequence[str]) -> Alignments:
        subsets = [subset for subset in subsets if self.data.get_utterances(subset)]
        self._run_plan(plan_alignment(self.context, models.final, subsets))
        units, words = self.symbols.unit_names, self.symbols.word_names
        return {
            self.ids[name]: [
                Label(units[get_centre_unit(model)], start, end, word=words.get(word or ""))
                for model, start, end, _, word in labels
            ]
            for name, labels in self.context.outputs.alignments.items()
        }

    def _run_plan[Result](self, plan: Plan[Result], context: PlanContext | None = None) -> Result:
        context = context or self.context
        return self.executor.run_plan(context.setup.customise_plan(plan), context)

    def _build_segments(
        self, id_: str, words: Sequence[str], frame_count: int
    ) -> tuple[Label, ...]:
        """Return aligned units in frames. One that is shorter than its model is widened."""
        htk_frame_period = self._features.frame_period * HTK_TIME_UNITS_PER_SECOND
        phonemes, segments = self._alignments.get(id_), []
        labels = self.symbols.convert_alignment(phonemes, words) if phonemes else ()
        for name, start, end, *_ in labels:
            unit = SIL if name == SIL else self.symbols.unit_symbols[name]
            min_length = self._state_counts[unit]
            first = round((start or 0) / htk_frame_period)
            stop = min(round((end or 0) / htk_frame_period), frame_count)
            if stop - first < min_length and unit == SIL and self._hmm.optional_silence:
                continue
            if first < frame_count and frame_count >= min_length:
                if stop - first < min_length:
                    first = min(max((first + stop - min_length) // 2, 0), frame_count - min_length)
                    stop = first + min_length
                segments.append(Label(unit, first, stop))
        return tuple(segments)

    def _find_edge_silences(self, utterance: HtkUtterance) -> tuple[bool, bool]:
        """Follow the utterance's segments, if it has any, and if its frames allow."""
        units = (u for word in utterance.words for u in self.symbols.lexicon.get(word, [()])[0])
        spare_frame_count = utterance.frame_count - sum(self._state_counts[unit] for unit in units)
        names = [segment.name for segment in utterance.segments] or [SIL]
        edges = (names[0] == SIL, names[-1] == SIL)
        return (
            edges if sum(edges) * self._state_counts[SIL] <= spare_frame_count else (False, False)
        )
