"""Unsupervised speaker adaptation: a CMLLR transform from each speaker's own hypotheses.

Nothing here reads an utterance's words. Scripts give each file a logical name in a directory that
numbers its speaker, so HTK's masks never see a speaker's own name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from vsr_htk.htk.dictionary import Pronunciation, format_dictionary, read_dictionary
from vsr_htk.htk.labels import format_mlf, read_mlf_by_stem
from vsr_htk.htk.models_reader import MAX_COMPONENTS
from vsr_htk.htk.parameters import read_parameters
from vsr_htk.htk.transforms import format_transform
from vsr_htk.lang.contexts import Units, build_label_sequence, get_centre_unit
from vsr_htk.lang.silence import SIL, SP
from vsr_htk.plan import commands
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.decode_settings import AdaptationSettings
from vsr_htk.plan.lang import HtkUtterance
from vsr_htk.plan.recognition import Recognition
from vsr_htk.plan.rendering import format_lines
from vsr_htk.plan.steps import Plan, PlanFile, Step
from vsr_htk.plan.transform_blocks import choose_block_sizes, list_block_sizes
from vsr_htk.utils.files import read_text

_BASE_CLASS = "global"

type Speakers = Mapping[str, Sequence[HtkUtterance]]
"""By the symbol of each speaker, its utterances."""


@dataclass
class AdaptationPlanner:
    settings: AdaptationSettings
    supervisor: Recognition
    """The search whose hypotheses are the labels of the estimation."""

    def plan_transforms(self) -> Plan[tuple[str, list[str]]]:
        """Return the directory of the transforms, and the script files to decode with them."""
        context, subset = self._context, self.supervisor.subset
        name = f"96_{subset}_adapt0{context.step_suffix}"
        scripts = self._build_scripts(name)
        # Each output symbol is an entry's index, so a hypothesis gives its silences and variants.
        dictionary = context.build_data_file(
            f"{name}/dictionary",
            "the search's dictionary, with each entry's index as its output",
            lambda _: format_dictionary(
                entry._replace(output=f"e{index}" if entry.models else "")
                for index, entry in enumerate(self._dictionary)
            ),
        )
        yield Step(name, f"List the {subset} data by speaker", (*scripts, dictionary))
        recognition = replace(
            self.supervisor,
            search=self.supervisor.search._replace(dictionary=dictionary.path),
            scripts=dict.fromkeys(script.path for script in scripts),
        )
        for number in range(1, self.settings.passes + 1):
            name = f"96_{subset}_adapt{number}"
            label_files = yield from recognition.plan_hypotheses(
                f"{name}_labels{context.step_suffix}", "supervise"
            )
            name += f"_transforms{context.step_suffix}"
            yield self._build_estimation_step(name, label_files, recognition.transforms)
            recognition = replace(recognition, transforms=name)
        if data := context.data:
            context.outputs.unadapted_speakers[subset] = [
                utterances[0].speaker
                for symbol, utterances in self._speakers.items()
                if "<LINXFORM>"
                not in read_text(data.work_directory / name / _format_transform_name(symbol))
            ]
        return name, list(recognition.scripts)

    @property
    def _context(self) -> PlanContext:
        return self.supervisor.context

    @cached_property
    def _speakers(self) -> Speakers:
        data, groups = self._context.data, dict[str, list[HtkUtterance]]()
        for utterance in data.get_utterances(self.supervisor.subset) if data else ():
            groups.setdefault(utterance.speaker, []).append(utterance)
        return {f"s{number:06}": groups[name] for number, name in enumerate(sorted(groups), 1)}

    @cached_property
    def _dictionary(self) -> list[Pronunciation]:
        assert self._context.data is not None
        return read_dictionary(
            self._context.data.work_directory / self.supervisor.search.dictionary
        )

    @cached_property
    def _block_sizes(self) -> dict[str, tuple[int, ...]]:
        """By speaker symbol, for the speakers whose data can give a transform."""
        data, dimension, sizes_by_symbol = self._context.data, self._context.dimension, {}
        for symbol, utterances in self._speakers.items():
            assert data and dimension
            paths = (data.work_directory / u.path for u in utterances if not u.missing_stream)
            vectors = (read_parameters(path).vectors for path in paths)
            if sizes := choose_block_sizes(vectors, dimension, self.settings):
                sizes_by_symbol[symbol] = sizes
        return sizes_by_symbol

    def _build_scripts(self, name: str) -> list[PlanFile]:
        entries, count = _list_entries(self._speakers), len(self.supervisor.scripts)
        return [
            self._build_script(
                f"{name}/{self.supervisor.subset}.{shard + 1}.scp", entries[shard::count]
            )
            for shard in range(count)
        ]

    def _build_script(self, path: str, entries: Sequence[str]) -> PlanFile:
        description = "parameter files, each with a logical name that gives its speaker"
        return self._context.build_data_file(path, description, lambda _: format_lines(entries))

    def _build_estimation_step(
        self, name: str, label_files: Sequence[str], input_directory: str | None
    ) -> Step:
        context, subset = self._context, self.supervisor.subset
        sequences = self._read_model_sequences(label_files)
        labels = context.build_data_file(
            f"{name}/labels.mlf", "the models of each hypothesis", lambda _: format_mlf(sequences)
        )
        base_class = context.render_template(
            "base_class",
            base_class=_BASE_CLASS,
            states=context.max_state_count,
            mixtures=MAX_COMPONENTS,
        )
        files, configs = [labels, PlanFile(f"{name}/{_BASE_CLASS}", base_class)], dict[str, str]()
        speakers = {}
        for symbol, utterances in self._speakers.items():
            labelled = [u for u in utterances if u.name in sequences and not u.missing_stream]
            if labelled and symbol in self._block_sizes:
                speakers[symbol] = labelled
            else:
                text = format_transform(
                    file_name := _format_transform_name(symbol), _BASE_CLASS, None
                )
                files.append(
                    PlanFile(f"{name}/{file_name}", text, "a speaker with too little data")
                )
        for block_sizes, shards in self._group_speakers(speakers).items():
            files.append(config := self._build_config(name, block_sizes))
            for shard in shards:
                path = f"{name}/{subset}.{len(configs) + 1}.scp"
                files.append(self._build_script(path, _list_entries(shard)))
                configs[path] = config.path
        phases = commands.build_transform_estimation(
            name, self.supervisor.models, labels.path, configs, input_directory
        )
        title = f"Estimate a transform for each {subset} speaker"
        return Step(
            name, title, tuple(files), phases if configs else (), kind="adapt", subset=subset
        )

    def _group_speakers(self, speakers: Speakers) -> dict[tuple[int, ...], list[Speakers]]:
        """Return shards of whole speakers, by their block sizes."""
        shard_count, max_size = len(self.supervisor.scripts), self.settings.block_size
        if not self._context.data:
            sizes = list_block_sizes(self._context.dimension or max_size, max_size)
            return {sizes: [{}] * shard_count}
        groups: dict[tuple[int, ...], list[str]] = {}
        for symbol in speakers:
            groups.setdefault(self._block_sizes[symbol], []).append(symbol)
        return {
            sizes: [
                {symbol: speakers[symbol] for symbol in symbols[shard::shard_count]}
                for shard in range(min(shard_count, len(symbols)))
            ]
            for sizes, symbols in groups.items()
        }

    def _build_config(self, name: str, block_sizes: tuple[int, ...]) -> PlanFile:
        text = self._context.render_template(
            "cmllr.config",
            base_class=_BASE_CLASS,
            min_frames=self.settings.min_frames,
            block_sizes=block_sizes,
        )
        description = None if self._context.dimension else "the block sizes, shown here as one"
        return PlanFile(f"{name}/block{max(block_sizes)}.config", text, description)

    def _read_model_sequences(self, label_files: Sequence[str]) -> dict[str, list[str]]:
        if not (data := self._context.data):
            return {}
        monophones = set(self._context.lang.units) - set(self._context.get_trained_units())
        sequences = {}
        for path in label_files:
            for name, labels in read_mlf_by_stem(data.work_directory / path).items():
                entries = [self._dictionary[int(label.name[1:])].models for label in labels]
                sequences[name] = [
                    centre if (centre := get_centre_unit(model)) in monophones else model
                    for model in self._expand_contexts(entries)
                ]
        return sequences

    def _expand_contexts(self, entries: Sequence[Units]) -> list[str]:
        """Return the model names of a sequence of dictionary entries, with no tee model last."""
        contexts, short_pause = self.supervisor.search.contexts, self._context.hmm.short_pause
        names: list[str] = []
        for is_silence, group in groupby(entries, lambda units: units == (SIL,)):
            if is_silence:
                names += [SIL for _ in group]
            else:
                words = [units[:-1] if short_pause else units for units in group]
                names += build_label_sequence(words, contexts, short_pause)[1:-1]
        return names[:-1] if names[-1:] == [SP] else names


def _list_entries(speakers: Speakers) -> list[str]:
    return [
        f"{symbol}/{each.name}.fea={each.path}"
        for symbol, utterances in speakers.items()
        for each in utterances
    ]


def _format_transform_name(symbol: str) -> str:
    return f"{symbol}.{commands.TRANSFORM_EXTENSION}"
