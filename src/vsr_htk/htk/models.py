"""Sets of HMMs with diagonal Gaussian mixtures, and their master macro files (MMF)."""

from pathlib import Path

from vsr_htk.htk.model_list import read_model_list
from vsr_htk.htk.model_types import Model, ModelSet, State, Transitions
from vsr_htk.htk.models_reader import read_models
from vsr_htk.htk.models_writer import format_models
from vsr_htk.utils.files import write_atomic

__all__ = [
    "Model",
    "ModelSet",
    "State",
    "Transitions",
    "format_models",
    "read_model_list",
    "read_models",
    "write_models",
]


def write_models(path: Path, models: ModelSet) -> ModelSet:
    """Write a text MMF, and return the set as `read_models` would read it from that file."""
    text, rounded_models = format_models(models)
    write_atomic(path, text)
    return rounded_models
