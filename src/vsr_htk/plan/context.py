"""The settings, language and data of a plan, and the files that several plans write."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from vsr_htk.htk.dictionary import Pronunciation, format_dictionary
from vsr_htk.htk.labels import format_mlf
from vsr_htk.lang.contexts import Contexts, Units, format_reachable_models
from vsr_htk.lang.silence import SENTENCE_END, SENTENCE_START, SIL, SP
from vsr_htk.plan import commands
from vsr_htk.plan.data import SEGMENTS, PlanData
from vsr_htk.plan.htk_setup import HtkSetup
from vsr_htk.plan.lang import HtkUtterance, Lang
from vsr_htk.plan.rendering import format_lines
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.step_outputs import PlanOutputs
from vsr_htk.plan.steps import ModelPaths, Plan, PlanFile, Step

CONFIG_PATH = "00_setup/config"
TREES_PATH = "60_tie/trees"
_UTTERANCES_PER_SHARD_PAIR = 1000
_MAX_SHARD_COUNT = 64


@dataclass(frozen=True)
class PlanContext:
    """Without `data`, as in `audit`, a plan has the same steps but not the text that data fills."""

    hmm: HmmSettings
    lang: Lang
    dimension: int | None
    """The vector size; None only without data, where the data would decide it."""
    data: PlanData | None = None
    outputs: PlanOutputs = field(default_factory=PlanOutputs)
    setup: HtkSetup = field(default_factory=HtkSetup)
    stream_widths: Mapping[str, int | None] = field(default_factory=dict)
    """By modality in column order, its number of columns; None as for `dimension`."""
    step_suffix: str = ""
    """Distinguishes the decoding steps of another condition."""

    @property
    def has_separate_streams(self) -> bool:
        return len(self.stream_widths) > 1 and self.hmm.streams == "separate"

    @cached_property
    def state_counts(self) -> dict[str, int]:
        return assign_state_counts(self.hmm, self.lang)

    @property
    def max_state_count(self) -> int:
        return max(self.state_counts.values())

    def render_template(self, name: str, **variables: object) -> str:
        return self.setup.get_template(name).render(**variables)

    @property
    def short_pause(self) -> Units:
        return (SP,) if self.hmm.short_pause else ()

    def get_trained_units(self) -> Units:
        """Return the units that occur in training. The others get no tree, and stay monophones."""
        seen_units = self.data.count_training_units() if self.data else self.lang.units
        return tuple(unit for unit in self.lang.units if unit in seen_units)

    def format_needed_models(self, pronunciations: Iterable[Units], contexts: Contexts) -> str:
        """Return the list of every model that any sequence of `pronunciations` can need."""
        untrained_units = set(self.lang.units) - set(self.get_trained_units())
        needed = format_reachable_models(pronunciations, contexts, untrained_units)
        return format_lines([SIL, *self.short_pause]) + needed

    def build_data_file(
        self, path: str, description: str, format_text: Callable[[PlanData], str]
    ) -> PlanFile:
        """Return a file whose text comes from the data alone."""
        return PlanFile(path, format_text(self.data) if self.data else None, description)

    def build_scripts(
        self,
        directory: str,
        subset: str,
        is_included: Callable[[HtkUtterance], bool] = lambda _: True,
    ) -> list[PlanFile]:
        """Return a script file for each shard. The shard count never depends on the core count."""
        entries: list[str] = []
        shard_count = self.hmm.shards or 2
        if data := self.data:
            if subset == SEGMENTS:
                entries = [f"{each.name}.fea={span}" for each, span in data.get_segments()]
            else:
                entries = [each.path for each in data.get_utterances(subset) if is_included(each)]
            pair_count = math.ceil(len(data.get_utterances("train")) / _UTTERANCES_PER_SHARD_PAIR)
            default_count = min(2 * max(pair_count, 1), _MAX_SHARD_COUNT)
            shard_count = min(self.hmm.shards or default_count, len(entries))
        return [
            PlanFile(
                f"{directory}/{subset}.{shard + 1}.scp",
                format_lines(entries[shard::shard_count]) if self.data else None,
                f"one shard of the {subset} parameter files",
            )
            for shard in range(shard_count)
        ]

    def build_word_labels(self, directory: str, subset: str) -> PlanFile:
        return self.build_data_file(
            f"{directory}/words.mlf",
            "each utterance's words",
            lambda data: format_mlf(
                {
                    each.name: [SENTENCE_START, *each.words, SENTENCE_END]
                    for each in data.get_utterances(subset)
                }
            ),
        )

    def format_dictionary(
        self,
        entries: Iterable[Pronunciation],
        silence_words: Sequence[str] = (SENTENCE_START, SENTENCE_END),
        silence_output: str = "",
    ) -> str:
        """Return a dictionary of `entries`, and of `silence_words` that output `silence_output`."""
        silences = [Pronunciation(word, silence_output, (SIL,)) for word in silence_words]
        if self.hmm.optional_silence:
            silences += [Pronunciation(word, "", ()) for word in (SENTENCE_START, SENTENCE_END)]
        return format_dictionary([*entries, *silences])


def assign_state_counts(hmm: HmmSettings, lang: Lang) -> dict[str, int]:
    """Return the number of emitting states of each unit and of `sil`, by symbol."""
    counts, symbols = dict.fromkeys(lang.units, hmm.states), lang.unit_symbols
    for name, count in hmm.model_states.items():
        if symbol := symbols.get(name) or symbols.get(name.lower()):
            counts[symbol] = count
    return counts | {SIL: hmm.silence_state_count}


def build_edit_step(
    name: str, title: str, models: ModelPaths, script: PlanFile, *other_files: PlanFile
) -> Step:
    return Step(name, title, (*other_files, script), commands.build_hhed(name, models, script.path))


def plan_unseen_triphones(
    context: PlanContext, name: str, models: ModelPaths, needed_list: str
) -> Plan[ModelPaths]:
    """Give every model in the file `needed_list` its tied states, by the decision trees."""
    tied_list = f"{name}/tied.list"
    script = context.render_template(
        "unseen.hed", trees=TREES_PATH, needed=needed_list, tied=tied_list
    )
    title = "Build the triphones that the search needs"
    yield build_edit_step(name, title, models, PlanFile(f"{name}/unseen.hed", script))
    return ModelPaths(f"{name}/hmmdefs", tied_list)


def get_paths(files: Iterable[PlanFile]) -> list[str]:
    return [file.path for file in files]
