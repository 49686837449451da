"""Error counts per class, and the two regroupings of Ramage 2013, chapter 6."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from vsr_htk.analysis.confusion import Confusion, compute_percentage
from vsr_htk.analysis.trust import rank_by_trustworthiness
from vsr_htk.lang.viseme_map import Classes, VisemeMap

MIN_INTRA_NOISE = 5.0
"""A percentage. The thesis splits a viseme with 2.7% intra-viseme noise and keeps one with 5.6%."""


@dataclass(frozen=True)
class ClassErrors:
    """A row of the thesis's Tables 6.3 and 6.4. The field names are JSON keys.

    `within` is the percentage of the class's reference labels that are recognised inside it, which
    C1 tests.
    """

    name: str
    members: tuple[str, ...]
    inputs: int
    entries: int
    correct: int
    intra: int
    inter_fp: int
    inter_fn: int
    deletions: int
    insertions: int
    intra_noise: float | None
    inter_fp_noise: float | None
    within: float | None


def count_class_errors(confusion: Confusion, name: str, members: Sequence[str]) -> ClassErrors:
    """Count the hits and errors of the class that contains the labels `members`."""
    indices, block = confusion.get_indices(members), confusion.get_submatrix(members)
    block_total, correct = int(block.sum()), int(block.trace())
    inputs = int(confusion.inputs[indices].sum())
    false_positives = int(confusion.matrix[:, indices].sum()) - block_total
    return ClassErrors(
        name,
        tuple(members),
        inputs=inputs,
        entries=int(confusion.outputs[indices].sum()),
        correct=correct,
        intra=block_total - correct,
        inter_fp=false_positives,
        inter_fn=int(confusion.matrix[indices].sum()) - block_total,
        deletions=int(confusion.deletions[indices].sum()),
        insertions=int(confusion.insertions[indices].sum()),
        intra_noise=compute_percentage(block_total - correct, block_total),
        inter_fp_noise=compute_percentage(false_positives, block_total + false_positives),
        within=compute_percentage(block_total, inputs),
    )


def split_classes(confusion: Confusion, classes: Classes) -> Classes:
    """Apply section 6.2 as a rule: split classes below `MIN_INTRA_NOISE`, then remove outliers.

    An outlier is a member that is inserted more often than it is correct (a "rogue" in the thesis),
    or that no other member is recognised as.
    """
    over_inserted = np.array(confusion.labels)[confusion.insertions > confusion.hits].tolist()
    remaining_classes = {}
    for name, members in classes.items():
        if (count_class_errors(confusion, name, members).intra_noise or 0) < MIN_INTRA_NOISE:
            continue
        candidates = [label for label in members if label not in over_inserted]
        block = confusion.get_submatrix(candidates)
        is_substitute = block.sum(axis=0) > block.diagonal()
        core = [label for label, keep in zip(candidates, is_substitute, strict=True) if keep]
        if len(core) > 1:
            remaining_classes[name if len(core) == len(members) else f"{name}*"] = core
    return VisemeMap("split", remaining_classes).partition_labels(confusion.labels)


def group_by_trustworthiness(confusion: Confusion, sizes: Sequence[int]) -> Classes:
    """Fill classes of `sizes`, largest first, in order of rising trustworthiness (section 6.3)."""
    order = (entry.label for entry in rank_by_trustworthiness(confusion))
    largest_first = sorted(sizes, reverse=True)
    return {
        str(number): tuple(islice(order, size))
        for number, size in enumerate(largest_first, start=1)
    }
