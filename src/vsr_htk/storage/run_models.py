"""The acoustic models of a model file, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vsr_htk.htk.models import read_model_list, read_models
from vsr_htk.lang.contexts import get_centre_unit
from vsr_htk.plan.decode_settings import Task
from vsr_htk.storage.model_file import ModelFile
from vsr_htk.utils.display import Summarised
from vsr_htk.utils.records import build_records


@dataclass(frozen=True, eq=False, repr=False)
class ModelArrays(Summarised):
    components: NDArray[Any]
    """Per Gaussian of each model: `model`, `unit`, `state`, `macro`, `mixture`, `weight`.

    HTK numbers states from 2 and mixtures from 1. A tied state recurs, with the same `macro`.
    """
    means: NDArray[np.float32]
    """Shape (component_count, dimension), as is `variances`."""
    variances: NDArray[np.float32]
    transitions: dict[str, NDArray[np.float32]]
    """By model, probabilities of shape (state_count, state_count), entry and exit included."""
    physical_names: dict[str, str]
    """For each logical model, such as an unseen triphone, the model that it is tied to."""

    def summarise_fields(self) -> dict[str, object]:
        component_count, dimension = self.means.shape
        counts = {"models": len(self.transitions), "components": component_count}
        return counts | {"dimension": dimension}


def read_model_arrays(model_file: ModelFile, task: Task) -> ModelArrays:
    models = model_file.parse_search_file(f"{task}/hmmdefs", read_models).models
    unit_names, rows = model_file.header.names.get("phones", {}), []
    states = [state for name in sorted(models) for state in models[name].states]
    for name, model in sorted(models.items()):
        symbol = get_centre_unit(name)
        rows += [
            (name, unit_names.get(symbol, symbol), number, state.name or "", mixture, weight)
            for number, state in enumerate(model.states, start=2)
            for mixture, weight in enumerate(state.weights, start=1)
        ]
    columns = {"model": str, "unit": str, "state": int, "macro": str, "mixture": int}
    return ModelArrays(
        build_records(columns | {"weight": float}, rows),
        np.vstack([state.means for state in states], dtype=np.float32),
        np.vstack([state.variances for state in states], dtype=np.float32),
        {name: model.transitions.matrix.astype(np.float32) for name, model in models.items()},
        dict(model_file.parse_search_file(f"{task}/models.list", read_model_list)),
    )
