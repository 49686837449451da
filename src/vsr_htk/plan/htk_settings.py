"""The `htk:` section of a recipe."""

import re
import shlex
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from vsr_htk.engine.protocol import TOOLS
from vsr_htk.plan.flags import check_added_flags
from vsr_htk.utils.settings import RecipePath, Section, wrap_in_list

_CONFIG_NAME = re.compile(r"([A-Z]+: ?)?[A-Z][A-Z0-9]*")
_CONFIG_VALUE = re.compile(r"[ !#-\[\]-~]+")
# These change the format of files that later steps read.
_RESERVED_VARIABLES = ("SAVEBINARY", "NATURALREADORDER", "SOURCEFORMAT", "SOURCEKIND", "TARGETKIND")


def _normalise_programs(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    programs = {tool.lower(): tool for tool in TOOLS}
    if unknown := [name for name in values if str(name).lower() not in programs]:
        raise ValueError(f"no plan runs {unknown[0]}; expected one of {', '.join(TOOLS)}")
    return {programs[name.lower()]: value for name, value in values.items() if value is not None}


def _split_flags(value: Any) -> list[str]:
    return [word for each in wrap_in_list(value) for word in shlex.split(str(each))]


def _check_flags(flags: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    for program, words in flags.items():
        check_added_flags(program, words)
    return flags


def _check_variables(variables: dict[str, bool | float | str]) -> dict[str, bool | float | str]:
    for name, value in variables.items():
        if not _CONFIG_NAME.fullmatch(name.upper()):
            raise ValueError(f"{name!r} is not the name of a configuration variable")
        if name.upper().rpartition(":")[2].strip() in _RESERVED_VARIABLES:
            raise ValueError(f"{name} would change the files that later steps read")
        if not _CONFIG_VALUE.fullmatch(str(value)):
            raise ValueError(f"{name} needs one line of ASCII text without quotes or backslashes")
    return {name.upper(): value for name, value in variables.items()}


Paths = Annotated[tuple[RecipePath, ...], BeforeValidator(wrap_in_list)]
Flags = Annotated[tuple[str, ...], BeforeValidator(_split_flags)]
Variables = Annotated[dict[str, bool | int | float | str], AfterValidator(_check_variables)]


class HtkSettings(Section):
    """Your own changes to the HTK files and commands of the final models, in `htk/`."""

    templates: RecipePath | None = Field(
        None, description="A directory whose files replace the shipped templates of the same name."
    )
    scripts: dict[str, Paths] = Field(
        default_factory=dict,
        description="By stage, HHEd scripts to run after it. The stages are `start`, `monophones`, "
        "`silence`, `realigned`, `triphones`, `tied`, and `mix2` and so on.",
    )
    script_passes: int = Field(0, ge=0, le=100, description="HERest passes after those scripts.")
    flags: Annotated[
        dict[str, Flags], BeforeValidator(_normalise_programs), AfterValidator(_check_flags)
    ] = Field(default_factory=dict, description="By program, flags to add to each of its commands.")
    config: Annotated[dict[str, Variables], BeforeValidator(_normalise_programs)] = Field(
        default_factory=dict, description="By program, configuration variables and their values."
    )
