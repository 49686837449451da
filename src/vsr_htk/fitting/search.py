"""The minimum-cost edit of a phoneme sequence into a path through a graph."""

import numpy as np

from vsr_htk.fitting.graph import EPSILON
from vsr_htk.runtime.jit import compile_cached


@compile_cached()
def find_best_words(
    hypothesis: np.ndarray,
    arcs: np.ndarray,
    skip_costs: np.ndarray,
    substitute: np.ndarray,
    insert: np.ndarray,
    state_count: int,
    final_state: int,
) -> list[tuple[int, int]]:
    """Return (word index, end position) for each word of the best path, in reverse order.

    `hypothesis` holds phoneme indices. `skip_costs`, of shape (arc_count,), is the cost of
    traversing each arc without consuming a phoneme. Each state stores only a backpointer to its
    last word, so memory does not grow with length times vocabulary size.
    """
    cost, history = np.full(state_count, np.inf), np.zeros(state_count, np.int64)
    cost[0] = 0.0
    backpointers = [(EPSILON, 0, 0)]  # (word, position, index of the previous entry)
    for position in range(len(hypothesis) + 1):
        changed = True
        while changed:
            changed = False
            for arc in range(len(arcs)):
                start, end, word = arcs[arc, 0], arcs[arc, 1], np.int64(arcs[arc, 3])
                if cost[start] + skip_costs[arc] < cost[end]:
                    cost[end], history[end] = cost[start] + skip_costs[arc], history[start]
                    changed = True
                    if word != EPSILON:
                        backpointers.append((int(word), position, history[start]))
                        history[end] = len(backpointers) - 1
        if position == len(hypothesis):
            break
        previous_cost, previous_history = cost, history.copy()
        cost = previous_cost + insert[hypothesis[position]]
        for arc in range(len(arcs)):
            start, end, phoneme = arcs[arc, 0], arcs[arc, 1], arcs[arc, 2]
            if phoneme != EPSILON:
                total = previous_cost[start] + substitute[phoneme, hypothesis[position]]
                if total < cost[end]:
                    cost[end], history[end] = total, previous_history[start]
    words = []
    entry = history[final_state]
    while entry:
        words.append((backpointers[entry][0], backpointers[entry][1]))
        entry = backpointers[entry][2]
    return words
