"""From a recipe's `sweep` section to one recipe for each cell."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from vsr_htk.config.layers import Layer
from vsr_htk.config.load import override_layers
from vsr_htk.config.provenance import format_setting_value
from vsr_htk.config.schema import Overrides, Recipe, SweepSettings, flatten_settings
from vsr_htk.runtime.hashing import hash_values
from vsr_htk.utils.errors import UsageError

MAX_CELLS = 10_000
# Part of the stored format: another value would rename the directory of every cell.
_DIRECTORY_SALT = 1


class _AxisValue(NamedTuple):
    """One value of an axis."""

    labels: dict[str, Any]
    overrides: Overrides


@dataclass(frozen=True)
class Cell:
    name: str
    directory_name: str
    values: dict[str, Any]
    fold: int | None
    recipe: Recipe


def expand_sweep(layers: Sequence[Layer]) -> list[Cell]:
    """Return every cell. Each cell's recipe is validated here, before any work starts.

    A cell overrides `layers`, so its defaults are those of `train --set` with the same values.
    """
    recipe = override_layers(layers, {}, "")
    sweep, axes = recipe.sweep, _build_axes(recipe)
    folds: list[int | None] = [*range(1, sweep.folds + 1)] if sweep.folds else [None]
    if not axes and not sweep.folds:
        raise UsageError(
            f"{recipe.name} has nothing to sweep: give it a `sweep` section, or use --vary "
            "KEY=A,B or --folds K."
        )
    if math.prod(map(len, axes)) * len(folds) > MAX_CELLS:
        raise UsageError(f"{recipe.name}: the sweep has more than the limit of {MAX_CELLS:,} cells")
    cells = [
        _build_cell(layers, sweep, axis_values, fold)
        for axis_values in product(*axes)
        for fold in folds
    ]
    if repeated := [name for name, n in Counter(cell.name for cell in cells).items() if n > 1]:
        raise UsageError(f"{recipe.name}: the sweep has the cell {repeated[0]} twice")
    return cells


def _build_axes(recipe: Recipe) -> list[list[_AxisValue]]:
    axes = []
    for name, values in recipe.sweep.grid.items():
        if isinstance(values, dict):
            axes.append([_AxisValue({name: label}, group) for label, group in values.items()])
        elif values is not None:
            axes.append(
                [_AxisValue({name: _format_label(value)}, {name: value}) for value in values]
            )
        if values is not None and not values:
            raise UsageError(f"{recipe.name}: sweep.grid: the axis {name} has no values")
    if groups := [flatten_settings(group) for group in recipe.sweep.cells]:
        settings = flatten_settings(recipe.model_dump(mode="json"))
        keys = dict.fromkeys(key for group in groups for key in group)
        axes.append(
            [
                _AxisValue({k: _format_label((settings | group).get(k)) for k in keys}, group)
                for group in groups
            ]
        )
    return axes


def _format_label(value: Any) -> Any:
    return (
        value
        if isinstance(value, int | float) and not isinstance(value, bool)
        else format_setting_value(value)
    )


def _build_cell(
    layers: Sequence[Layer],
    sweep: SweepSettings,
    axis_values: tuple[_AxisValue, ...],
    fold: int | None,
) -> Cell:
    values = {key: label for axis_value in axis_values for key, label in axis_value.labels.items()}
    overrides = {
        key: value for axis_value in axis_values for key, value in axis_value.overrides.items()
    }
    parts = dict(values)
    if fold:
        parts["fold"] = fold
        overrides |= {"split.folds": sweep.folds, "split.fold": fold}
    name = ", ".join(f"{key}={label}" for key, label in parts.items())
    recipe = override_layers(layers, overrides | {"name": name}, f"the sweep's cell {name}")
    recipe = recipe.model_copy(update={"sweep": SweepSettings()})
    # The hash keeps a cell in its directory however the grid around it changes.
    prefix = "_".join(f"{k.rpartition('.')[2]}-{Path(str(v)).name}" for k, v in parts.items())
    suffix = hash_values(_DIRECTORY_SALT, name)[:6]
    directory_name = f"{re.sub(r'[^a-z0-9_+-]+', '', prefix.lower())[:80]}_{suffix}"
    return Cell(name, directory_name, values, fold, recipe)
