"""Rendering Jinja templates in its sandbox, and other text files of a plan."""

import traceback
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from vsr_htk.htk.models import ModelSet, format_models
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text
from vsr_htk.utils.resources import TEMPLATE_DIRECTORY


class Template(NamedTuple):
    path: Path
    text: str

    def render(self, **variables: object) -> str:
        """Return text that ends with a newline, without which HTK drops the last line."""
        try:
            text = _compile_template(self.text).render(variables)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(self.path, str(error.message), error.lineno) from error
        except Exception as error:  # A template's expressions can raise any exception.
            frames = traceback.extract_tb(error.__traceback__)
            line_numbers = [frame.lineno for frame in frames if frame.filename == "<template>"]
            cause = f"{error}; its variables are {', '.join(variables)}"
            raise InputError(self.path, cause, *line_numbers[-1:]) from error
        return text if text.endswith("\n") or not text else f"{text}\n"


@cache
def load_shipped_templates() -> dict[str, Template]:
    """Return the templates by file name, without `.j2`."""
    paths = sorted(TEMPLATE_DIRECTORY.glob("*.j2"))
    return {path.stem: Template(path, read_text(path)) for path in paths}


@lru_cache(64)
def _compile_template(text: str) -> jinja2.Template:
    environment = ImmutableSandboxedEnvironment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(text)


def render_template(name: str, **variables: object) -> str:
    return load_shipped_templates()[name].render(**variables)


def format_lines(items: Iterable[str]) -> str:
    """Return the text of a list or script file: one item on each line."""
    return "".join(f"{item}\n" for item in items)


def format_number(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.6f}".rstrip("0").rstrip(".")


def format_model_text(models: ModelSet) -> str:
    return format_models(models)[0].decode()
