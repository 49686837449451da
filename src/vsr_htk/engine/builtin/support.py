"""Finding what the built-in engine lacks for a plan, before there is any data."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vsr_htk.engine.builtin.engine import BuiltinEngine
from vsr_htk.utils.errors import UnsupportedError, VsrError
from vsr_htk.utils.files import write_atomic


def list_unsupported_features(
    command_lines: Iterable[Sequence[str]], texts: Mapping[str, str]
) -> list[str]:
    """Return the first unsupported option, variable or edit command of each command line.

    `texts` has the configuration files and scripts, by path. Each tool checks those and its options
    before it reads models or data, so it is run until it finds that they are missing.
    """
    engine = BuiltinEngine()
    messages: dict[str, None] = {}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for path, text in texts.items():
            write_atomic(directory / path, text)
        for argv in command_lines:
            try:
                engine.run(argv, directory, directory / "log")
            except (VsrError, OSError) as error:
                if isinstance(cause := error.__cause__ or error, UnsupportedError):
                    messages[str(cause)] = None
    return list(messages)
