"""Helpers for composing error messages."""

import difflib
from collections.abc import Iterable, Sequence

from vsr_htk.utils.errors import VsrError

_MAX_LISTED_NAMES = 20


def raise_errors(errors: Sequence[str]) -> None:
    """Raise one `VsrError` that lists all `errors`, unless there are none."""
    if len(errors) == 1:
        raise VsrError(errors[0])
    if errors:
        raise VsrError("\n  ".join([f"{len(errors)} errors:", *errors]))


def format_truncated_list(names: Sequence[str]) -> str:
    """Join `names` with commas, replacing the end of a long list by its count."""
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def find_closest_match(word: str, candidates: Iterable[str]) -> str | None:
    """Return the lower-case candidate most similar to `word`, or None if none is similar."""
    return next(iter(difflib.get_close_matches(word.lower(), list(candidates), n=1)), None)
