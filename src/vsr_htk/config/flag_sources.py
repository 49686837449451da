"""The source of each HTK flag in a recipe's plans: stated by a paper, or assumed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vsr_htk.config.provenance import get_provenance_note
from vsr_htk.config.schema import Recipe
from vsr_htk.plan.flags import OMITTED_FLAGS, Flag, parse_flags
from vsr_htk.plan.steps import Step


class FlagUse(NamedTuple):
    program: str
    flag: str
    values: str
    meaning: str
    source: str


def list_flag_uses(recipe: Recipe, steps: Sequence[Step], is_final_system: bool) -> list[FlagUse]:
    """Return each flag of `steps` once for each of its sources, with all of its values.

    The recipe's settings are sources only for the final system, not for auxiliary models.
    """
    values: dict[tuple[str, str, str, str], dict[str, None]] = {}
    for step in steps:
        for command in step.commands:
            program = command.argv[0]
            omitted: Mapping[str, Flag] = OMITTED_FLAGS.get(program, {})
            uses = list(parse_flags(command))
            uses += [(n, f, "(not used)") for n, f in omitted.items() if n not in command.argv]
            added = recipe.htk.flags.get(program, ()) if is_final_system else ()
            for name, flag, value in uses:
                key = _find_setting(recipe, step, name, flag) if is_final_system else None
                key = f"htk.flags.{program}" if name in added else key
                source = f"assumed ({flag.reason})"
                if key:
                    note = get_provenance_note(key, recipe.provenance)
                    source = f"{note or 'set by the recipe'}: {key}"
                seen_values = values.setdefault((program, name, flag.meaning, source), {})
                seen_values["FILE" if flag.names_file else value] = None
    return [
        FlagUse(program, name, ", ".join(seen_values), meaning, source)
        for (program, name, meaning, source), seen_values in sorted(values.items())
    ]


def _find_setting(recipe: Recipe, step: Step, name: str, flag: Flag) -> str | None:
    """Return the recipe key that causes a flag in `step`, if any does."""
    if step.kind == "realign" and name == "-a":
        return "decode.phones.references" if step.name.endswith("_references") else "hmm.realign"
    if step.commands[0].argv[0] == "HCompV" and name == "-m" and recipe.final_start == "flat":
        return "hmm.start"
    task = "words" if "_words" in step.name else "phones"
    return flag.setting and flag.setting.replace("TASK", task)
