"""Load a validated `Recipe` from a name or a file, applying `extends` and overrides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from vsr_htk.config.layers import Layer, build_override_layer, merge_settings, read_layer
from vsr_htk.config.provenance import mark_changes
from vsr_htk.config.schema import Recipe, get_section_type, iterate_schema_fields, list_choices
from vsr_htk.config.validation_errors import convert_validation_error, locate_key
from vsr_htk.corpus.readers import READER_MODULES, load_reader
from vsr_htk.utils.errors import UsageError
from vsr_htk.utils.messages import find_closest_match
from vsr_htk.utils.resources import RECIPE_DIRECTORY

_MARKER_FILE = "vsr-htk.json"  # in every directory that a command owns


def list_shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPE_DIRECTORY.glob("*.yaml"))}


def load_recipe(recipe: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a recipe file, a shipped recipe by name, or a run directory's recipe.

    `overrides` maps dotted keys to values, as `--set` does.
    """
    return _build_recipe(read_recipe_layers(recipe, overrides))


def read_recipe_layers(
    recipe: str | Path, overrides: Mapping[str, Any] | None = None
) -> list[Layer]:
    """Return the settings that `load_recipe` merges, without any default."""
    path = _find_recipe_file(str(recipe), Path())
    layers = _read_inherited_layers(path, ())
    layers[-1].values.setdefault("name", path.stem)
    return [*layers, *_build_override_layers(overrides or {}, "--set")]


def list_recipe_files(recipe: str | Path) -> list[Path]:
    """Return the resolved path of a recipe's file, and then those of the recipes it extends."""
    layers = _read_inherited_layers(_find_recipe_file(str(recipe), Path()), ())
    return [Path(layer.source).resolve() for layer in reversed(layers)]


def apply_overrides(recipe: Recipe, overrides: Mapping[str, Any], source: str) -> Recipe:
    return override_layers([Layer(recipe.name, recipe.model_dump(mode="json"))], overrides, source)


def override_layers(layers: Sequence[Layer], overrides: Mapping[str, Any], source: str) -> Recipe:
    """Unlike `apply_overrides`, this recomputes the defaults that depend on an overridden key."""
    return _build_recipe([*layers, *_build_override_layers(overrides, source)])


def format_recipe(recipe: Recipe) -> str:
    """Return `recipe` as YAML that includes every default and loads as an equal recipe."""
    values = recipe.model_dump(mode="json")
    return yaml.dump(values, Dumper=_RecipeDumper, sort_keys=False, allow_unicode=True, width=100)


class _RecipeDumper(yaml.SafeDumper):
    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)

    def choose_scalar_style(self) -> str:
        """Quote number-like strings: the loader reads `1e3` as one, unlike YAML 1.1."""
        event: Any = self.event
        starts_like_number = event.tag.endswith(":str") and event.value.startswith(
            tuple("+-.0123456789")
        )
        return '"' if starts_like_number else super().choose_scalar_style()


def _build_override_layers(overrides: Mapping[str, Any], source: str) -> list[Layer]:
    return [build_override_layer(key, value, source) for key, value in overrides.items()]


def _find_recipe_file(name: str, base_directory: Path, error_prefix: str = "") -> Path:
    path, shipped = base_directory / Path(name).expanduser(), list_shipped_recipes()
    if path.is_file():
        return path
    # `recipes/demo.yaml` works outside a checkout too.
    recipe_name = name.removeprefix("recipes/").removesuffix(".yaml")
    if recipe_name in shipped:
        return shipped[recipe_name]
    if (path / "recipe.yaml").is_file():
        return path / "recipe.yaml"
    suggestion = find_closest_match(Path(name).stem, shipped)
    hint = f"did you mean {suggestion}?" if suggestion else f"shipped recipes: {', '.join(shipped)}"
    raise UsageError(f"{error_prefix}{name} is neither a recipe file nor a shipped recipe; {hint}")


def _read_inherited_layers(path: Path, descendants: tuple[Path, ...]) -> list[Layer]:
    """Return the layers of `path` and of the recipes it extends, the most distant one first."""
    layer = read_layer(path)
    error_prefix = f"{locate_key('extends', [layer])}: extends: "
    parent = layer.values.pop("extends", None)
    if path.with_name(_MARKER_FILE).exists() and path.name == "recipe.yaml":
        _migrate_stored_recipe(layer.values)
    if parent is None:
        return [layer]
    if not isinstance(parent, str):
        raise UsageError(f"{error_prefix}expected the name or path of one recipe")
    lineage = (*descendants, path.resolve())
    parent_path = _find_recipe_file(parent, path.parent, error_prefix)
    if parent_path.resolve() in lineage:
        raise UsageError(f"{error_prefix}{parent} leads back to this recipe")
    return [*_read_inherited_layers(parent_path, lineage), layer]


def _migrate_stored_recipe(values: dict[str, Any]) -> None:
    """A stored recipe has every key of its release. Later keys get that release's behaviour."""
    if "provenance" not in values:
        return
    if isinstance(hmm := values.get("hmm"), dict):
        hmm.setdefault("start", "flat")
    match values:
        case {"features": {"locator": {"method": "whole-frame"}, "region": dict(region)}}:
            region.setdefault("use_whole_frame", False)


def _build_recipe(layers: Sequence[Layer]) -> Recipe:
    fields = dict(iterate_schema_fields())
    values: dict[str, Any] = {}
    for layer in layers:
        layer_values = _normalise_keys(layer.values, fields, "")
        values = merge_settings(mark_changes(values, layer_values), layer_values)
    values = _apply_reader_defaults(values)
    try:
        recipe = Recipe.model_validate(values)
    except ValidationError as error:
        raise convert_validation_error(error, layers) from error
    _check_units(recipe, layers)
    return recipe


def _apply_reader_defaults(values: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults of the reader of `corpus.kind`, for the keys that `values` lacks."""
    corpus = values.get("corpus")
    kind = str(corpus.get("kind")) if isinstance(corpus, dict) else None
    if kind in READER_MODULES:
        for layer in _build_override_layers(load_reader(kind).recipe_defaults, kind):
            values = merge_settings(layer.values, values)
    return values


def _normalise_keys(
    values: dict[str, Any], fields: Mapping[str, FieldInfo], prefix: str
) -> dict[str, Any]:
    """Convert keys and choices to the schema's letter case, and remove empty sections."""
    normalised = {}
    for key, value in values.items():
        name = key.lower() if key.lower() not in values else key
        field = fields.get(f"{prefix}{name}")
        if field is None:
            normalised[key] = value
        elif not get_section_type(field):
            normalised[name] = _normalise_choice(value, list_choices(field.annotation))
        elif isinstance(value, dict):
            normalised[name] = _normalise_keys(value, fields, f"{prefix}{name}.")
        elif value is not None:  # A section whose every line is commented out reads as null.
            normalised[name] = value
    return normalised


def _normalise_choice(value: Any, allowed: list[Any]) -> Any:
    if isinstance(value, list):
        return [_normalise_choice(item, allowed) for item in value]
    return value.lower() if isinstance(value, str) and value.lower() in allowed else value


def _check_units(recipe: Recipe, layers: Sequence[Layer]) -> None:
    units = recipe.hmm.units
    if units not in ("phonemes", "words") and not Path(units).is_absolute():
        from vsr_htk.lang.published_maps import load_published_maps

        names = ["phonemes", "words", *load_published_maps()]
        if units.lower() not in names[2:]:
            suggestion = find_closest_match(units, names)
            hint = (
                f"did you mean {suggestion}?"
                if suggestion
                else f"valid: {', '.join(names)}, or a file"
            )
            raise UsageError(
                f"{locate_key('hmm.units', layers)}: hmm.units: no map {units}; {hint}"
            )
