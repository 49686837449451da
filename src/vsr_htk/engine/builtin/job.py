"""The context of one command: its options, its input and output files, and its log."""

import math
import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from sys import intern

from vsr_htk.engine.builtin.caches import EngineCaches, get_fingerprint
from vsr_htk.htk.labels import read_mlf_by_stem
from vsr_htk.htk.models import ModelSet, read_model_list, read_models, write_models
from vsr_htk.utils.errors import InputError, UnsupportedError, VsrError
from vsr_htk.utils.files import read_text

_CONTEXT_SWITCHES = ("FORCECXTEXP", "ALLOWXWRDEXP", "ALLOWCXTEXP")
_BOOLEANS = {"T": "T", "TRUE": "T", "F": "F", "FALSE": "F"}


@dataclass
class Options:
    """A parsed command line."""

    tool: str
    occurrences: dict[str, list[list[str]]]
    """For each flag, the values of each of its occurrences."""
    positional_arguments: list[str]

    def __contains__(self, flag: str) -> bool:
        return flag in self.occurrences

    def get_text(self, flag: str, default: str | None = None) -> str:
        if len(values := self.occurrences.get(flag, [])) > 1:
            raise VsrError(f"the built-in {self.tool} takes {flag} only once")
        if values:
            return values[0][0]
        if default is None:
            raise VsrError(f"the built-in {self.tool} needs the option {flag}")
        return default

    def get_number(self, flag: str, default: float, minimum: float = -math.inf) -> float:
        return parse_number(self.get_text(flag, str(default)), f"{self.tool} {flag}", minimum)

    def get_positional_arguments(self, *roles: str) -> list[str]:
        """Return the positional arguments, which must be one per description in `roles`."""
        if len(self.positional_arguments) != len(roles):
            raise VsrError(f"the built-in {self.tool} takes, after its options: {', '.join(roles)}")
        return self.positional_arguments


def parse_number(text: str, parameter_name: str, minimum: float = -math.inf) -> float:
    """Parse a finite number of at least `minimum`. Errors name `parameter_name`."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or value < minimum:
        bound = f" of at least {minimum:g}" if math.isfinite(minimum) else ""
        raise VsrError(f"{parameter_name} needs a number{bound}, not {text!r}")
    return value


@dataclass
class Job:
    """File names passed to its methods are relative to `cwd`."""

    tool: str
    cwd: Path
    caches: EngineCaches
    log_lines: list[str] = field(default_factory=list)

    def parse_options(self, arguments: Sequence[str], value_counts: Mapping[str, int]) -> Options:
        """Parse `arguments`, given the number of values of each flag. Every tool accepts -T.

        The first -J and -K can have a second value, a file extension.
        """
        value_counts = {"-T": 1, **value_counts}
        occurrences: dict[str, list[list[str]]] = {}
        remaining = list(arguments)
        while remaining and remaining[0].startswith("-"):
            if (flag := remaining.pop(0)) not in value_counts:
                raise self.build_unsupported_error(f"the option {flag}")
            if len(remaining) < value_counts[flag]:
                raise VsrError(f"{self.tool} {flag} needs {value_counts[flag]} value(s)")
            values = [remaining.pop(0) for _ in range(value_counts[flag])]
            takes_extension = flag in ("-J", "-K") and flag not in occurrences
            if takes_extension and remaining and not remaining[0].startswith("-"):
                values.append(remaining.pop(0))
            occurrences.setdefault(flag, []).append(values)
        return Options(self.tool, occurrences, remaining)

    def build_unsupported_error(self, feature: str) -> UnsupportedError:
        return UnsupportedError(
            f"the built-in {self.tool} does not support {feature}; use HTK for that"
        )

    def log_line(self, line: str) -> None:
        self.log_lines.append(line + "\n")

    def log_warning(self, warning_code: int, message: str) -> None:
        self.log_line(f" WARNING [-{warning_code}]  {message}\n in {self.tool}")

    def read_config(self, options: Options, names: Collection[str] = ()) -> dict[str, str]:
        """Return the -C files' context-expansion switches, and their variables in `names`.

        Booleans are normalised to T and F.
        """
        variables = {}
        for (file_name,) in options.occurrences.get("-C", []):
            path = self.cwd / file_name
            for line_number, line in enumerate(read_text(path).split("\n"), 1):
                if not (line := line.partition("#")[0].strip()):
                    continue
                if not (match := re.fullmatch(r'(?:\w+\s*:\s*)?(\w+)\s*=\s*"?(.*?)"?', line)):
                    raise InputError(path, "expected NAME = VALUE", line_number)
                name, value = match[1].upper(), _BOOLEANS.get(match[2].upper(), match[2])
                if name in names or (name in _CONTEXT_SWITCHES and value in _BOOLEANS):
                    variables[name] = value
                elif (name, value.upper()) != ("TARGETKIND", "USER"):
                    error = self.build_unsupported_error(f"{name} = {match[2].upper()}")
                    raise InputError(path, str(error), line_number) from error
        return variables

    def get_cache_key(self, *names: str) -> Hashable:
        """Return a key that changes whenever one of the named files changes."""
        return tuple(
            (path, get_fingerprint(path)) for path in (self.cwd.absolute() / name for name in names)
        )

    def get_file_size(self, name: str) -> int:
        return get_fingerprint(self.cwd / name)[-1]

    def read_cached[Value](self, name: str, reader: Callable[[Path], Value]) -> Value:
        """Return `reader(path)`. The value is shared between commands and must not be mutated."""
        key = (reader, self.get_cache_key(name))
        return self.caches.texts.get_or_compute(
            key, lambda: reader(self.cwd / name), 8 * self.get_file_size(name)
        )

    def load_transcripts(self, name: str) -> Mapping[str, tuple[str, ...]]:
        """Return the label names of each utterance in an MLF, keyed by file stem."""
        return self.read_cached(name, _read_transcripts)

    def load_model_list(self, name: str) -> Mapping[str, str]:
        return self.read_cached(name, read_model_list)

    def load_models(self, name: str, weight_macro: tuple[str, int] | None = None) -> ModelSet:
        """`weight_macro` is as for `load_packed_models`."""
        macros = {weight_macro[0]: (0.0,) * weight_macro[1]} if weight_macro else {}
        read = partial(
            read_models, self.cwd / name, allow_shared_vectors=False, stream_weight_macros=macros
        )
        return read() if macros else self._cache_models(name, read)

    def save_models(self, name: str, models: ModelSet) -> None:
        """Write `models`, and cache them with the rounding that the file applies."""
        rounded = write_models(self.cwd / name, models)
        self._cache_models(name, lambda: rounded)

    def _cache_models(self, name: str, compute: Callable[[], ModelSet]) -> ModelSet:
        return self.caches.models.get_or_compute(
            self.get_cache_key(name), compute, self.get_file_size(name)
        )


def _read_transcripts(path: Path) -> dict[str, tuple[str, ...]]:
    return {
        stem: tuple([intern(label.name) for label in labels])
        for stem, labels in read_mlf_by_stem(path).items()
    }
