"""The plan that tunes on dev, then recognises and scores the test set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from vsr_htk.plan.adaptation import AdaptationPlanner
from vsr_htk.plan.alignment import build_realignment_step
from vsr_htk.plan.context import PlanContext, get_paths, plan_unseen_triphones
from vsr_htk.plan.decode_settings import (
    LANGUAGE_MODEL_PENALTIES,
    LANGUAGE_MODEL_SCALES,
    MAX_LOOP_VOCABULARY,
    DecodeSettings,
    Task,
)
from vsr_htk.plan.per_class import plan_per_class_models
from vsr_htk.plan.recognition import Recognition, Scripts
from vsr_htk.plan.rendering import format_number
from vsr_htk.plan.scoring_step import build_scoring_step
from vsr_htk.plan.search import SearchFiles, plan_search
from vsr_htk.plan.steps import DecodingParameters, ModelPaths, Plan, Step
from vsr_htk.plan.streams import build_decoding_scripts, build_weights_step, plan_shared_weights
from vsr_htk.plan.training import TrainedModels
from vsr_htk.plan.tuning import DevScores, choose_parameters

PER_CLASS = "per-class"
BEST_ON_DEV = "BEST"
"""In a plan made without data, the placeholder for a value that dev would choose."""


@dataclass(frozen=True)
class FinalSystem:
    """Everything that determined the test hypotheses of one task, before any adaptation."""

    search: SearchFiles
    models: ModelPaths
    """The models that HVite loaded, but with stream weights of 1 if they have separate streams."""
    trained_models: ModelPaths
    """The same, before the triphones that the search needs were added."""
    parameters: DecodingParameters
    scale: float
    beam: float | None = None
    alternative_steps: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The steps that wrote the test set's `nbest` and `lattices`."""


@dataclass
class DecodingPlanner:
    context: PlanContext
    decode: DecodeSettings
    trained: TrainedModels
    has_dev: bool
    _search_models: dict[tuple[Task, int | str], ModelPaths] = field(default_factory=dict)
    _weighted_models: dict[ModelPaths, ModelPaths] = field(default_factory=dict)
    """For search models with separate streams, the copy that takes its weights from a macro."""
    _scripts: dict[str, Scripts] = field(default_factory=dict)
    _outputs: dict[tuple[str, DecodingParameters], list[str]] = field(default_factory=dict)
    _per_class_models: ModelPaths | None = None

    def plan_decoding(self, *, include_test: bool = True) -> Plan[dict[Task, FinalSystem]]:
        tasks, systems = self._list_tasks(), {}
        subsets = ["dev"] * self.has_dev + ["test"] * include_test
        adapts = self.decode.adaptation.kind != "none"
        for subset in subsets:
            yield from self._plan_subset(subset, tasks)
        if self.context.has_separate_streams:
            yield build_weights_step(self.context, self.decode.list_audio_weights(self.has_dev))
        for task in tasks:
            search = yield from plan_search(self.context, self.decode, task)
            parameters = yield from self._plan_tuning(search)
            if self.has_dev:
                yield self._build_scoring_step("dev", search, parameters)
            models = yield from self._plan_search_models(search, parameters.mixtures)
            step_names: dict[str, tuple[str, ...]] = {}
            if include_test:
                recognition = self._create_recognition("test", search, models, parameters)
                self._outputs["test", parameters] = yield from recognition.plan_hypotheses(
                    f"90_test_{task}{self.context.step_suffix}"
                )
                if not adapts:
                    step_names = yield from recognition.plan_alternatives()
                yield self._build_scoring_step("test", search, parameters)
            trained_models = self._get_trained_models(parameters.mixtures)
            scale = math.nan if parameters.scale == BEST_ON_DEV else float(parameters.scale)
            beam = self.decode.get_search(task).beam
            systems[task] = FinalSystem(
                search, models, trained_models, parameters, scale, beam, step_names
            )
        for subset in subsets if adapts else ():
            yield from self._plan_adaptation(subset, systems)
        return systems

    def _plan_adaptation(self, subset: str, systems: dict[Task, FinalSystem]) -> Plan[None]:
        """Decode and score `subset` again with transforms, and update `alternative_steps`."""
        recognitions = {
            task: self._create_recognition(subset, each.search, each.models, each.parameters)
            for task, each in systems.items()
        }
        supervisor = recognitions.get("words") or recognitions["phones"]
        planner = AdaptationPlanner(self.decode.adaptation, supervisor)
        transforms, scripts = yield from planner.plan_transforms()
        for task, unadapted in recognitions.items():
            recognition = replace(unadapted, scripts=dict.fromkeys(scripts), transforms=transforms)
            label_files = yield from recognition.plan_hypotheses(
                f"97_{subset}_{task}_adapted{self.context.step_suffix}"
            )
            if subset == "test":
                step_names = yield from recognition.plan_alternatives()
                systems[task] = replace(systems[task], alternative_steps=step_names)
            yield build_scoring_step(
                self.context, subset, recognition.parameters, label_files, is_adapted=True
            )

    def _plan_subset(self, subset: str, tasks: Sequence[Task]) -> Plan[None]:
        context, monophones = self.context, self.trained.monophones
        name = f"75_{subset}_set{context.step_suffix}"
        files = build_decoding_scripts(context, name, subset, self._list_audio_weights())
        self._scripts[subset] = {file.path: stream for file, stream in files.items()}
        yield Step(name, f"List the {subset} data", tuple(files))
        if "phones" in tasks and self.decode.phones.references == "realigned":
            name = f"76_{subset}_references{context.step_suffix}"
            yield build_realignment_step(context, name, subset, monophones, get_paths(files))

    def _list_audio_weights(self) -> Sequence[float | None]:
        if not self.context.has_separate_streams:
            return [None]
        return self.decode.list_audio_weights(self.has_dev)

    def _list_tasks(self) -> list[Task]:
        """Units come first, since their dev scores choose the mixture count of each class."""
        is_enabled: dict[Task, bool] = {
            "phones": self.decode.phones.grammar != "none",
            "words": self.decode.words.grammar != "none",
        }
        if self.decode.words.grammar == "auto" and not self.context.lang.grammar:
            utterances = self.context.data.get_utterances("train") if self.context.data else []
            vocabulary = {word for utterance in utterances for word in utterance.words}
            is_enabled["words"] = len(vocabulary) <= MAX_LOOP_VOCABULARY or not is_enabled["phones"]
        return [task for task in is_enabled if is_enabled[task]]

    def _plan_tuning(self, search: SearchFiles) -> Plan[DecodingParameters]:
        task, rule = search.task, self.decode.mixtures
        (penalties, scales), audio_weights = self._list_weights(search), self._list_audio_weights()
        mixture_counts: Sequence[int | str] = list(self.trained.by_mixture_count)
        if rule == "last":
            mixture_counts = mixture_counts[-1:]
        if not self.has_dev:
            return DecodingParameters(
                task, mixture_counts[-1], penalties[0], scales[0], audio_weights[0]
            )
        if rule == "best-per-class":
            if self._per_class_models is None:
                scores = yield from self._plan_dev_grid(search, mixture_counts)
                self._per_class_models = yield from plan_per_class_models(
                    self.context, self.trained, scores
                )
            mixture_counts = [PER_CLASS]
        scores = yield from self._plan_dev_grid(search, mixture_counts)
        if self.context.data:
            return choose_parameters(scores)
        return DecodingParameters(
            task,
            _get_only_value(mixture_counts),
            _get_only_value(penalties),
            _get_only_value(scales),
            _get_only_value(audio_weights),
        )

    def _list_weights(self, search: SearchFiles) -> tuple[Sequence[float], Sequence[float]]:
        """Return the insertion penalties and the language model scales to try."""
        settings, network = self.decode.get_search(search.task), self.context.lang.network
        if network and any(arc.score for arc in network.arcs):
            return (
                settings.penalty or LANGUAGE_MODEL_PENALTIES,
                settings.scale or LANGUAGE_MODEL_SCALES,
            )
        return settings.penalty or (0.0,), settings.scale or (1.0,)

    def _plan_dev_grid(
        self, search: SearchFiles, mixture_counts: Sequence[int | str]
    ) -> Plan[DevScores]:
        """Decode dev with every combination. Without data, the returned scores are empty."""
        scores = {}
        for mixture_count in mixture_counts:
            models = yield from self._plan_search_models(search, mixture_count)
            penalties, scales = self._list_weights(search)
            for values in product(penalties, scales, self._list_audio_weights()):
                parameters = DecodingParameters(search.task, mixture_count, *values)
                name = self._format_dev_name(search, parameters)
                recognition = self._create_recognition("dev", search, models, parameters)
                self._outputs["dev", parameters] = yield from recognition.plan_hypotheses(name)
                if self.context.data:
                    scores[parameters] = self.context.outputs.decodings["dev", parameters].score
        return scores

    def _get_trained_models(self, mixtures: int | str) -> ModelPaths:
        if mixtures == BEST_ON_DEV:
            return ModelPaths(f"{BEST_ON_DEV}/hmmdefs", f"{BEST_ON_DEV}/models.list")
        if mixtures == PER_CLASS and self._per_class_models:
            return self._per_class_models
        return self.trained.by_mixture_count[int(mixtures)]

    def _plan_search_models(self, search: SearchFiles, mixtures: int | str) -> Plan[ModelPaths]:
        key = (search.task, mixtures)
        if key not in self._search_models:
            models = self._get_trained_models(mixtures)
            name = f"{search.task}_{_format_mixtures(mixtures)}{self.context.step_suffix}"
            if self.context.hmm.contexts != "none" and mixtures != BEST_ON_DEV:
                models = yield from plan_unseen_triphones(
                    self.context, f"81_{name}", models, search.needed_list
                )
            if self.context.has_separate_streams and mixtures != BEST_ON_DEV:
                self._weighted_models[models] = yield from plan_shared_weights(
                    self.context, f"82_{name}", models
                )
            self._search_models[key] = models
        return self._search_models[key]

    def _create_recognition(
        self, subset: str, search: SearchFiles, models: ModelPaths, parameters: DecodingParameters
    ) -> Recognition:
        settings, scripts = self.decode.get_search(search.task), self._scripts[subset]
        models = self._weighted_models.get(models, models)
        return Recognition(self.context, settings, search, models, parameters, subset, scripts)

    def _format_dev_name(self, search: SearchFiles, parameters: DecodingParameters) -> str:
        task, mixtures, penalty, scale, audio_weight = parameters
        name = f"85_dev_{task}_{_format_mixtures(mixtures)}_p{format_number(penalty)}"
        if self._list_weights(search)[1][1:]:
            name += f"_s{format_number(scale)}"
        if audio_weight is not None:
            name += f"_a{format_number(audio_weight)}"
        return name + self.context.step_suffix

    def _build_scoring_step(
        self, subset: str, search: SearchFiles, parameters: DecodingParameters
    ) -> Step:
        # Without data, `parameters` may hold placeholders, which name no step.
        label_files = self._outputs.get((subset, parameters)) or [
            f"{self._format_dev_name(search, parameters)}/output.{shard}.mlf"
            for shard in range(1, len(self._scripts[subset]) + 1)
        ]
        return build_scoring_step(self.context, subset, parameters, label_files)


def _get_only_value[Value](values: Sequence[Value]) -> Value | str:
    return values[0] if len(values) == 1 else BEST_ON_DEV


def _format_mixtures(mixtures: int | str) -> str:
    return f"mix{mixtures:02}" if isinstance(mixtures, int) else f"mix_{mixtures}"
