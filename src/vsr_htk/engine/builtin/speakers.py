"""The options that HERest and HVite share for speaker transforms: -h and -J."""

import re
from pathlib import Path

from vsr_htk.engine.builtin.job import Job, Options
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.htk.transforms import FeatureTransform, match_mask, read_transform
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import read_text

_GLOBAL_CLASS = re.compile(
    r"~b\S+<MMFIDMASK>\*<PARAMETERS>MIXBASE<NUMCLASSES>1"
    r"<CLASS>1\{\*\.state\[2-([0-9]{1,6})\]\.mix\[1-([0-9]{1,6})\]\}",
    re.IGNORECASE,
)


class SpeakerTransforms:
    def __init__(self, job: Job, options: Options, models: PackedModels) -> None:
        if models.stream_count > 1:
            raise VsrError("transforms need models with one stream; HERest crashes on others")
        self._job, self._models, self._mask = job, models, options.get_text("-h")
        search_paths = options.occurrences.get("-J", [["."]])
        self._directories = [job.cwd / values[0] for values in search_paths]
        self._extension = search_paths[0][1:]
        self._transforms: dict[str, FeatureTransform | None] = {}

    def get_speaker(self, file_name: str) -> str:
        if not (speaker := match_mask(self._mask, file_name)):
            raise VsrError(f"the mask {self._mask} finds no speaker in {file_name}")
        return speaker

    def load_transform(self, file_name: str) -> FeatureTransform | None:
        """Return the transform of the parameter file's speaker, or None if its file is empty."""
        if (speaker := self.get_speaker(file_name)) not in self._transforms:
            path = self._find_macro_file(".".join([speaker, *self._extension]))
            base_class, transform = read_transform(path, self._models.source.dimension)
            self.check_base_class(base_class)
            self._transforms[speaker] = transform
        return self._transforms[speaker]

    def check_base_class(self, name: str) -> None:
        match = _GLOBAL_CLASS.fullmatch("".join(read_text(self._find_macro_file(name)).split()))
        last_state = self._models.topology.sizes.max() - 1
        component_count = max(len(state.weights) for state in self._models.states)
        if not match or int(match[1]) < last_state or int(match[2]) < component_count:
            raise self._job.build_unsupported_error(
                f"the base class {name}, which is not one class of all components"
            )

    def _find_macro_file(self, name: str) -> Path:
        for directory in self._directories:
            if (directory / name).is_file():
                return directory / name
        raise VsrError(f"no directory of -J has the file {name}")
