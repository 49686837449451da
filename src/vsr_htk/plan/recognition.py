"""The HVite steps that recognise one set with one choice of parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from vsr_htk.plan import commands
from vsr_htk.plan.context import PlanContext
from vsr_htk.plan.decode_settings import PhoneSearch, WordSearch
from vsr_htk.plan.rendering import format_lines, format_number
from vsr_htk.plan.search import SearchFiles
from vsr_htk.plan.steps import DecodingParameters, ModelPaths, Plan, PlanFile, Step, StepKind
from vsr_htk.plan.streams import FALLBACK_AUDIO_WEIGHTS, get_weights_path
from vsr_htk.utils.files import read_text

LATTICE_EXTENSION = "lat"
# The tokens per state of an N-best search. More give more alternatives, and take longer.
_TOKEN_COUNT = 5

type Scripts = Mapping[str, str | None]
"""By the path of each script file, the stream that its utterances lack, if any."""


@dataclass(frozen=True)
class Recognition:
    context: PlanContext
    settings: WordSearch | PhoneSearch
    search: SearchFiles
    models: ModelPaths
    parameters: DecodingParameters
    subset: str
    scripts: Scripts
    transforms: str | None = None
    """The directory of the speakers' transforms, to decode with them."""

    def plan_hypotheses(self, name: str, kind: StepKind = "decode") -> Plan[list[str]]:
        """Find each utterance's best hypothesis, and return the paths of the label files."""
        task, mixtures, penalty, scale, audio_weight = self.parameters
        details = f"mixtures {mixtures}, penalty {format_number(penalty)}"
        if scale != 1:
            details += f", scale {format_number(scale)}"
        if audio_weight is not None:
            details += f", audio weight {format_number(audio_weight)}"
        if self.transforms:
            details += ", adapted"
        title = f"Recognise {self.subset} {task} ({details})"
        if kind == "supervise":
            title += " for adaptation"
        steps = yield from self._plan_passes(name, title, kind)
        return [path for step in steps for path in step.label_outputs]

    def plan_alternatives(self) -> Plan[dict[str, tuple[str, ...]]]:
        """Write N-best lists and lattices if the settings ask for them.

        Return the step names by setting. Each has its own search: HVite writes either, not both.
        """
        task, step_names = self.parameters.task, {}
        for number, key, noun, options in (
            (92, "nbest", "N-best lists", (str(self.settings.nbest),)),
            (93, "lattices", "lattices", ("1", "-z", LATTICE_EXTENSION)),
        ):
            if getattr(self.settings, key):
                steps = yield from self._plan_passes(
                    f"{number}_{self.subset}_{task}_{key}{self.context.step_suffix}",
                    f"Write {noun} of {self.subset} {task}",
                    "alternatives",
                    ("-n", str(_TOKEN_COUNT), *options),
                )
                step_names[key] = tuple(step.name for step in steps)
        return step_names

    def _plan_passes(
        self, name: str, title: str, kind: StepKind, nbest_options: Sequence[str] = ()
    ) -> Plan[list[Step]]:
        """Search with the beam, if there is one, and then without it for the lost utterances."""
        beam = self.settings.beam
        options = [*nbest_options, *(("-t", format_number(beam)) if beam else ())]
        first_step = self._build_step(name, title, kind, self.scripts, options)
        yield first_step
        if not beam:
            return [first_step]
        scripts = self._build_lost_scripts(f"{name}_exact", first_step)
        if not scripts:
            return [first_step]
        second_step = self._build_step(
            f"{name}_exact",
            f"{title} again, without the beam",
            "redecode" if kind == "decode" else kind,
            {file.path: stream for file, stream in scripts.items()},
            nbest_options,
            tuple(scripts),
        )
        yield second_step
        return [first_step, second_step]

    def _build_lost_scripts(self, name: str, step: Step) -> dict[PlanFile, str | None]:
        """List the entries for which HVite wrote nothing, by the stream that they lack."""
        description = "the utterances that the beam lost; with none, this step is omitted"
        if not (data := self.context.data):
            return {PlanFile(f"{name}/lost.scp", None, description): None}
        decoded_names = {
            PurePosixPath(line.strip('"')).stem
            for path in step.label_outputs
            for line in read_text(data.work_directory / path).split("\n")
            if line.startswith('"')
        }
        lost_entries: dict[str | None, list[str]] = {}
        for path, stream in self.scripts.items():
            for entry in read_text(data.work_directory / path).split():
                if PurePosixPath(entry).stem not in decoded_names:
                    lost_entries.setdefault(stream, []).append(entry)
        scripts = {}
        for stream, entries in lost_entries.items():
            path = f"{name}/lost.no_{stream}.scp" if stream else f"{name}/lost.scp"
            scripts[PlanFile(path, format_lines(entries), description)] = stream
        return scripts

    def _build_step(
        self,
        name: str,
        title: str,
        kind: StepKind,
        scripts: Scripts,
        extra_options: Sequence[str],
        files: tuple[PlanFile, ...] = (),
    ) -> Step:
        search, parameters = self.search, self.parameters
        weights = ("-p", format_number(parameters.penalty), "-s", format_number(parameters.scale))
        options = ("-w", search.network, *weights, *extra_options)
        if self.transforms:
            options += ("-k", *commands.list_transform_options(self.transforms))
        label_directory = name if "-z" in extra_options else "*"
        weight_files = [
            get_weights_path(self.context, FALLBACK_AUDIO_WEIGHTS[stream] if stream else weight)
            for stream in scripts.values()
            if (weight := parameters.audio_weight) is not None
        ]
        phases = commands.build_hvite(
            name,
            search.config,
            self.models,
            search.dictionary,
            list(scripts),
            options,
            label_directory,
            weight_files,
        )
        return Step(
            name,
            title,
            files,
            phases,
            kind=kind,
            subset=self.subset,
            parameters=parameters,
            is_adapted=bool(self.transforms),
        )
