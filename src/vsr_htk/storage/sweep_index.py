"""The typed content of sweep.json."""

from pathlib import Path
from typing import Literal

from vsr_htk.storage.formats import Document, Record, read_document

SWEEP_INDEX_FILE = "sweep.json"


class CellRecord(Record):
    name: str
    folder: str
    """The name of the cell's run directory, inside the sweep directory."""
    values: dict[str, int | float | str]
    """The label of each axis."""
    fold: int | None
    status: Literal["done", "failed"]
    error: str | None


class SweepIndex(Document):
    name: str
    keys: list[str]
    cells: list[CellRecord]


def read_sweep_index(sweep_directory: Path) -> SweepIndex:
    return read_document(sweep_directory / SWEEP_INDEX_FILE, "sweep", SweepIndex)
