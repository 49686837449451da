"""The published viseme maps."""

from functools import cache
from pathlib import Path

from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.utils.files import read_json


@cache
def load_published_maps() -> dict[str, VisemeMap]:
    """Return every packaged map by name, starting with Ramage's (2013) `traditional` map."""
    return {
        entry["name"]: VisemeMap(
            entry["name"],
            {name: tuple(members.split()) for name, members in entry["classes"].items()},
            entry["source"],
            entry.get("note", ""),
            frozenset(entry.get("joins_next", ())),
            entry.get("caveat", ""),
        )
        for entry in read_json(Path(__file__).with_name("viseme_maps.json"))["maps"]
    }
