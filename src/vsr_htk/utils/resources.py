"""The directories of the shipped templates and recipes."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Both directories are inside the package in a wheel, and at the repository root in a checkout.
_RESOURCE_ROOT = (
    _PACKAGE_DIRECTORY
    if (_PACKAGE_DIRECTORY / "htk_templates").is_dir()
    else _PACKAGE_DIRECTORY.parents[1]
)

TEMPLATE_DIRECTORY = _RESOURCE_ROOT / "htk_templates"
RECIPE_DIRECTORY = _RESOURCE_ROOT / "recipes"
