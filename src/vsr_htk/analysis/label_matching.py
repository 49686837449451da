"""Make the labels of references and hypotheses comparable, or say why they are not."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from typing import NamedTuple

from vsr_htk.htk.scoring import Transcripts
from vsr_htk.lang.silence import SILENCES
from vsr_htk.utils.messages import format_truncated_list

# Below this fraction of the hypothesis labels, the two files share almost no label.
_MIN_SHARED_FRACTION = 0.2
_MIN_SHORT_LABEL_FRACTION = 0.95
_CONTEXTS = re.compile(r"^[^-+]+-(?=.)|(?<=.)\+[^-+]+$")
_EXAMPLE_COUNT = 5


class LabelMatch(NamedTuple):
    convert: Callable[[str], str]
    """Applies to the labels of both sides."""
    notes: list[str]


def count_labels(transcripts: Transcripts) -> Counter[str]:
    """Count the labels other than silence, which any two files have in common."""
    labels = chain.from_iterable(transcripts.values())
    return Counter(label for label in labels if label.lower() not in SILENCES)


def compute_shared_fraction(
    references: Counter[str], hypotheses: Counter[str], convert: Callable[[str], str] = str
) -> float:
    """Return the fraction of the hypothesis labels that occur in a reference, once converted."""
    known = set(map(convert, references))
    shared_count = sum(count for label, count in hypotheses.items() if convert(label) in known)
    return shared_count / hypotheses.total() if hypotheses else 1.0


def shares_almost_no_label(references: Counter[str], hypotheses: Counter[str]) -> bool:
    """Letter case aside."""
    return compute_shared_fraction(references, hypotheses, str.lower) < _MIN_SHARED_FRACTION


def has_case_contrast(labels: Collection[str]) -> bool:
    """Return whether two of the distinct `labels` differ only in letter case."""
    return len({label.lower() for label in labels}) < len(labels)


def match_labels(references: Counter[str], hypotheses: Counter[str], is_nist: bool) -> LabelMatch:
    """Decide how labels are compared. sclite ignores letter case, and HResults does not."""
    notes = []
    strip: Callable[[str], str] = str
    unstripped_fraction = compute_shared_fraction(references, hypotheses, str.lower)
    stripped_fraction = compute_shared_fraction(
        references, hypotheses, lambda label: _strip_contexts(label).lower()
    )
    if unstripped_fraction < _MIN_SHARED_FRACTION <= stripped_fraction / 2:
        strip = _strip_contexts
        references, hypotheses = (
            Counter(map(strip, side.elements())) for side in (references, hypotheses)
        )
        notes.append("Only one file has triphones, so contexts are removed, as by HResults -s.")
    reference_keys = {label.lower() for label in references}
    variants = [
        label for label in hypotheses if label not in references and label.lower() in reference_keys
    ]
    is_folded = _should_fold_case(references, hypotheses, is_nist)
    if is_folded and not is_nist:
        notes.append("The files differ in letter case, which is ignored, as by HResults -c.")
    elif not is_folded and is_nist:
        notes.append("Letter case tells these labels apart, so it is kept, as by sclite -s.")
    elif not is_folded and variants:
        notes.append(
            "These hypothesis labels differ from a reference label only in letter case, and count "
            f"as errors: {format_truncated_list(variants)}."
        )
    if shares_almost_no_label(references, hypotheses):
        notes.append(
            "The files share almost no label, so check that they have the same units and "
            f"spelling. The references have {_format_most_common(references)}; the hypotheses "
            f"have {_format_most_common(hypotheses)}."
        )
    return LabelMatch((lambda label: strip(label).lower()) if is_folded else strip, notes)


def _should_fold_case(references: Counter[str], hypotheses: Counter[str], is_nist: bool) -> bool:
    """Phonetic symbols that one file has in both cases, as X-SAMPA's s and S, are never folded."""
    sides = [references] if is_nist else [references, hypotheses]
    if any(_is_phonetic(side.elements()) and has_case_contrast(side) for side in sides):
        return False
    folded_fraction = compute_shared_fraction(references, hypotheses, str.lower)
    return is_nist or compute_shared_fraction(references, hypotheses) < folded_fraction / 2


def _is_phonetic(labels: Iterable[str]) -> bool:
    is_short = [sum(map(str.isalpha, label)) <= 2 for label in labels]
    return sum(is_short) >= _MIN_SHORT_LABEL_FRACTION * len(is_short)


def _strip_contexts(label: str) -> str:
    return _CONTEXTS.sub("", label)


def _format_most_common(labels: Counter[str]) -> str:
    return " ".join(label for label, _ in labels.most_common(_EXAMPLE_COUNT)) or "no label"
