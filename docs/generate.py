"""Rewrite the generated blocks of the README and the manual.

    python docs/generate.py

A block lies between `<!-- generated: KIND ARGUMENT -->` and `<!-- end -->`. `FORMATTERS` has the
function for each kind.
"""

import ast
import re
from inspect import cleandoc
from pathlib import Path

from vsr_htk.config.load import list_shipped_recipes, load_recipe
from vsr_htk.config.provenance import format_setting_value, get_provenance_note
from vsr_htk.config.schema import get_section_type, iterate_schema_fields, list_choices
from vsr_htk.engine.htk_errors import HTK_ERROR_CAUSES

DOCS = Path(__file__).parent
ROOT = DOCS.parent
BLOCK = re.compile(r"(<!-- generated: (\w+) ?(\S*) -->\n).*?(<!-- end -->)", re.DOTALL)
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤"}


def format_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |\n" for row in lines
    )


def describe_field(key, field):
    default = "required" if field.is_required() else field.get_default(call_default_factory=True)
    bounds = [
        f"{sign} {getattr(rule, name):g}"
        for rule in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(rule, name)
    ]
    allowed = ", ".join([f"`{choice}`" for choice in list_choices(field.annotation)] or bounds)
    default_text = (
        default
        if field.is_required()
        else f"`{format_setting_value(default)}`"
        if default != ""
        else ""
    )
    return [f"`{key}`", default_text, allowed, field.description or ""]


def format_recipe_reference(_):
    fields, text = dict(iterate_schema_fields()), ""
    sections = {"": None} | {
        key: get_section_type(f) for key, f in fields.items() if get_section_type(f)
    }
    for name, section in sections.items():
        rows = [
            describe_field(key.rpartition(".")[2], field)
            for key, field in fields.items()
            if key.rpartition(".")[0] == name and key not in sections
        ]
        description = (
            (fields[name].description or cleandoc(section.__doc__ or "")) if section else ""
        )
        text += f"### `{name}`\n\n{description}\n\n" if name else "### Top level\n\n"
        text += format_table(["Key", "Default", "Values", "Meaning"], rows) + "\n"
    return text


def format_recipe_list(_):
    rows = [[f"`{name}`", load_recipe(name).description] for name in sorted(list_shipped_recipes())]
    return format_table(["Recipe", "What it is"], rows)


def format_provenance(name):
    recipe, groups = load_recipe(name), {}
    for key, value in recipe.get_used_settings().items():
        section, _, leaf = key.rpartition(".")
        note = get_provenance_note(key, recipe.provenance)
        groups.setdefault((section, note), []).append(f"`{leaf}: {format_setting_value(value)}`")
    rows = [[f"`{section}`", ", ".join(keys), note] for (section, note), keys in groups.items()]
    return format_table(["Section", "Settings", "Source"], rows)


def format_htk_errors(_):
    return format_table(
        ["Error", "Cause"],
        [[f"+{n}", cause[0].upper() + cause[1:]] for n, cause in HTK_ERROR_CAUSES.items()],
    )


def compute_anchor(heading):
    """Return the anchor that GitHub gives to `heading`."""
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")


def extract_first_table(text, anchor):
    """Return the first table in the section `anchor` or its subsections, or "" if there is none.

    Relative links are replaced by their text, since the copy may be in another directory.
    """
    text = re.sub(r"^```.*?^```", "", text, flags=re.DOTALL | re.MULTILINE)
    for heading in re.finditer(r"^(#+) (.*)", text, re.MULTILINE):
        if compute_anchor(heading[2]) == anchor:
            next_heading = re.compile(rf"^#{{1,{len(heading[1])}}} ", re.MULTILINE)
            section = next_heading.split(text[heading.end() :] + "\n")[0]
            table = re.search(r"(^\|.*\n)+", section, re.MULTILINE)
            return re.sub(r"\[([^]]*)\]\((?!http)[^)]*\)", r"\1", table[0]) if table else ""
    raise ValueError(f"no heading has the anchor {anchor!r}")


def format_results(anchor):
    return extract_first_table((DOCS / "results.md").read_text(encoding="utf-8"), anchor)


def read_string_constant(location):
    """Return the module-level string at `location`, given as PATH:NAME from the repository root."""
    path, name = location.split(":")
    for node in ast.parse((ROOT / path).read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return ast.literal_eval(node.value).strip()
    raise ValueError(f"{path} does not assign {name}")


FORMATTERS = {
    "reference": format_recipe_reference,
    "recipes": format_recipe_list,
    "provenance": format_provenance,
    "errors": format_htk_errors,
    "results": format_results,
    "source": lambda location: f"```python\n{read_string_constant(location)}\n```\n",
    "line": lambda location: f"```text\n{read_string_constant(location)}\n```\n",
}


def regenerate_text(text):
    return BLOCK.sub(lambda block: block[1] + FORMATTERS[block[2]](block[3]) + block[4], text)


if __name__ == "__main__":
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        text = page.read_text(encoding="utf-8")
        if regenerate_text(text) != text:
            page.write_text(regenerate_text(text), encoding="utf-8")
