"""Renaming a file that must be replaced, but may hold the user's work."""

import logging
from itertools import count
from pathlib import Path

_logger = logging.getLogger(__name__)


def move_to_backup(
    path: Path, reason: str = "was edited, is damaged or has no recorded checksum"
) -> None:
    """Rename `path` to NAME.backup-N, with the lowest unused N, and log a warning."""
    candidates = (path.with_name(f"{path.name}.backup-{number}") for number in count(1))
    backup_path = next(each for each in candidates if not each.exists(follow_symlinks=False))
    path.rename(backup_path)
    _logger.warning("Warning: %s %s. It is kept as %s.", path, reason, backup_path.name)
