"""Grammars whose sentences have a fixed sequence of slots."""

from collections.abc import Iterable, Mapping


def format_slot_grammar(slots: Mapping[str, Iterable[str]]) -> str:
    """Return HParse notation for the sentences that have one word from each slot, in order."""
    rules = [f"${slot} = {' | '.join(words)};" for slot, words in slots.items()]
    return "\n".join([*rules, f"( {' '.join(f'${slot}' for slot in slots)} )", ""])
