"""Context expansion: the triphone names of a transcript or of a decoding network."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from vsr_htk.lang.silence import SIL, SP

Contexts = Literal["none", "cross-word", "word-internal"]
Units = tuple[str, ...]


def format_model_name(left: str | None, unit: str, right: str | None) -> str:
    """Return HTK's `left-unit+right`, omitting a context that is None."""
    return f"{left + '-' if left else ''}{unit}{'+' + right if right else ''}"


def get_centre_unit(name: str) -> str:
    """Return the unit of a model `name`, without its contexts."""
    return name.rpartition("-")[2].partition("+")[0]


def _expand_contexts(units: Units, left: str | None = None, right: str | None = None) -> list[str]:
    padded = (left, *units, right)
    return [
        format_model_name(padded[index], unit, padded[index + 2])
        for index, unit in enumerate(units)
    ]


def build_label_sequence(
    words: Sequence[Units], contexts: Contexts, short_pause: bool
) -> list[str]:
    """Return an utterance's model names. The tee model `sp` is never first, last or repeated."""
    names = [SIL]
    for index, units in enumerate(words):
        if contexts == "cross-word":
            left = words[index - 1][-1] if index else SIL
            right = words[index + 1][0] if index + 1 < len(words) else SIL
            names += _expand_contexts(units, left, right)
        else:
            names += units if contexts == "none" else _expand_contexts(units)
        if short_pause:
            names.append(SP)
    return [*names, SIL]


def count_reachable_models(pronunciations: Iterable[Units], contexts: Contexts) -> int:
    """Return the line count of `format_reachable_models`, without listing the models."""
    return sum(map(len, _group_reachable_models(pronunciations, contexts, ()).values()))


def format_reachable_models(
    pronunciations: Iterable[Units], contexts: Contexts, monophones: Collection[str] = ()
) -> str:
    """Return a sorted line for each triphone that occurs in some sequence of `pronunciations`.

    Units in `monophones` get no context.
    """
    groups = _group_reachable_models(pronunciations, contexts, monophones)
    return "".join(
        prefix + f"\n{prefix}".join(sorted(groups[prefix])) + "\n" for prefix in sorted(groups)
    )


def _group_reachable_models(
    pronunciations: Iterable[Units], contexts: Contexts, monophones: Collection[str]
) -> dict[str, frozenset[str]]:
    """Map each `left-unit` to its suffixes `+right`. The names themselves are cubic in number."""
    distinct = set(pronunciations) - {()}
    lefts: set[str] = {""}
    final_suffixes = frozenset([""])
    if contexts == "cross-word":
        lefts = {units[-1] for units in distinct} | {SIL}
        final_suffixes = frozenset([f"+{SIL}", *(f"+{units[0]}" for units in distinct)])
    # A context of None stands for every context at that end of a word.
    triples = {
        triple
        for units in distinct
        for triple in zip((None, *units), units, (*units[1:], None), strict=False)
    }
    groups: dict[str, frozenset[str]] = {}
    for left, unit, right in triples:
        if unit in monophones:
            groups[unit] = frozenset([""])
            continue
        suffixes = frozenset([f"+{right}"]) if right else final_suffixes
        for context in [left] if left else lefts:
            prefix = format_model_name(context, unit, None)
            groups[prefix] = groups[prefix] | suffixes if prefix in groups else suffixes
    return groups
