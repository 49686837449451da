"""The steps that run a recipe's own HHEd scripts."""

import re
from collections.abc import Mapping
from pathlib import Path

from vsr_htk.plan.context import PlanContext, build_edit_step
from vsr_htk.plan.steps import ModelPaths, Plan, PlanFile
from vsr_htk.utils.errors import InputError

_REFUSED_COMMANDS = {
    **dict.fromkeys(("CL", "CO", "AU", "DP", "MT"), "changes the list of models"),
    **dict.fromkeys(("SS", "SU", "SW", "HK"), "changes the kind of model set"),
}
# What `HHEd -Q` lists in HTK 3.4.1 and 3.5.
_KNOWN_COMMAND = re.compile(
    "AF|AM|AT|AU|AV|CA|CD|CH|CL|CO|CP|DL|DP|EF|EL|FA|FC|FV|HK|IL|JO|LS|LT|MD|MM|MT|MU|NC|PR|QS|RC|"
    "RM|RN|RO|RT|SH|SK|SM|SS|ST|SU|SV|SW|TB|TC|TI|TR|UT|XF"
)
_COMMAND = re.compile(r"^\s*([A-Za-z]{2})(?!\S)", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//).*\n?", re.MULTILINE)  # HHEd has no comments.
_ITEM_LIST = re.compile(r"\{[^{}]*\}")
_ITEM_SUFFIX = re.compile(r"\[[^\]]*\]|\.\w+")
_OUTSIDE_PATH = re.compile(r"""(?:^|[\s"'])((?:/|\.\./|~/)[^\s"']*)""")


def plan_user_scripts(
    context: PlanContext, stage: str, prefix: str, models: ModelPaths
) -> Plan[ModelPaths]:
    """Run the scripts of `stage`."""
    variables: dict[str, object] = {
        "units": context.get_trained_units(),
        "states": context.max_state_count,
        "state_counts": context.state_counts,
        **({"stats": models.stats} if models.stats else {}),
    }
    for number, template in enumerate(context.setup.scripts.get(stage, ()), 1):
        text = _COMMENT_LINE.sub("", template.render(**variables))
        name = f"{prefix}_script{number}"
        _check_unit_names(text, context.lang.unit_symbols, template.path)
        for command in _COMMAND.findall(_ITEM_LIST.sub("", text)):
            if not _KNOWN_COMMAND.match(command):
                hint = f"; write {command.upper()}" if _KNOWN_COMMAND.match(command.upper()) else ""
                raise InputError(template.path, f"{command} is not a command of HHEd{hint}")
            if reason := _REFUSED_COMMANDS.get(command):
                raise InputError(template.path, f"{command} {reason}, which later steps rely on")
            if command == "FC" and stage in ("start", "monophones"):
                raise InputError(template.path, "FC must come after the stage `silence`, or later")
        if match := _OUTSIDE_PATH.search(text):
            cause = f"names {match[1]}, which is outside the run, so no rerun would see it change"
            raise InputError(template.path, cause)
        title = f"Run the recipe's HHEd script {number} after the stage {stage}"
        yield build_edit_step(name, title, models, PlanFile(f"{name}/edit.hed", text))
        models = models._replace(definitions=f"{name}/hmmdefs")
    return models


def _check_unit_names(text: str, symbol_by_name: Mapping[str, str], path: Path) -> None:
    """Refuse a unit that is not written as its symbol, because HHEd would edit nothing."""
    item_lists = _ITEM_SUFFIX.sub("", " ".join(_ITEM_LIST.findall(text)))
    for name in re.findall(r"[^\s{}(),+-]+", item_lists):
        symbol = symbol_by_name.get(name) or symbol_by_name.get(name.lower(), name)
        if symbol != name:
            raise InputError(path, f"names the unit {name}; write its HTK symbol, {symbol}")
