"""Word accuracy of frame scores in GRID's grammar, by a hybrid Viterbi search."""

import numpy as np
from dataset import Clip

_SILENCE = 0


class SlotDecoder:
    """One word from each slot, with optional silence before, between and after them."""

    def __init__(self, clips: list[Clip], pronunciations: dict[str, list[list[int]]]) -> None:
        slots = [sorted(set(words)) for words in zip(*(clip.words for clip in clips), strict=True)]
        self._classes, self._words, arcs, ends = [_SILENCE], [""], [], [0]
        self._starts = [0]
        for slot in slots:
            word_ends = []
            for word in slot:
                for classes in pronunciations[word]:
                    first = len(self._classes)
                    self._classes += classes
                    self._words += [word] + [""] * (len(classes) - 1)
                    self._starts += [first] if slot is slots[0] else []
                    arcs += [(end, first) for end in ends]
                    arcs += [(state, state + 1) for state in range(first, len(self._classes) - 1)]
                    word_ends.append(len(self._classes) - 1)
            ends = [*word_ends, len(self._classes)]
            arcs += [(end, ends[-1]) for end in word_ends]
            self._classes.append(_SILENCE)
            self._words.append("")
        self._ends = np.array(ends)
        arcs += [(state, state) for state in range(len(self._classes))]
        self._sources, targets = np.array(sorted(arcs, key=lambda arc: arc[1])).T
        self._offsets = np.searchsorted(targets, np.arange(len(self._classes) + 1))

    def decode(self, scores: np.ndarray) -> list[str]:
        """Return the best sentence, given log likelihoods of shape (step_count, class_count)."""
        trellis = scores[:, self._classes]
        trellis[0, np.setdiff1d(range(len(self._classes)), self._starts)] = -np.inf
        for step in range(1, len(trellis)):
            trellis[step] += np.maximum.reduceat(
                trellis[step - 1, self._sources], self._offsets[:-1]
            )
        path = [self._ends[trellis[-1, self._ends].argmax()]]
        for row in trellis[-2::-1]:
            sources = self._sources[self._offsets[path[-1]] : self._offsets[path[-1] + 1]]
            path.append(sources[row[sources].argmax()])
        return [self._words[state] for state in dict.fromkeys(path[::-1]) if self._words[state]]
