"""Tables as NumPy structured arrays, which `pandas.DataFrame` accepts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def build_records(columns: Mapping[str, type], rows: Sequence[Sequence[object]]) -> NDArray[Any]:
    """Return an array of shape (row_count,). `columns` has the type of each field."""
    arrays: list[NDArray[Any]] = [
        np.array([row[index] for row in rows], column_type)
        for index, column_type in enumerate(columns.values())
    ]
    return np.rec.fromarrays(arrays, names=list(columns))
