"""The engine, cache and workers that execute a plan."""

from dataclasses import dataclass

from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.workers import Workers


@dataclass(frozen=True)
class Resources:
    engine: SelectedEngine
    cache: Cache
    workers: Workers
