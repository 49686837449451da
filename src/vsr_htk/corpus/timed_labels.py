"""Reading phoneme times from the user's master label file, or from the corpus."""

from collections import Counter
from pathlib import Path

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.label_patterns import match_label_patterns
from vsr_htk.htk.labels import Label, read_mlf
from vsr_htk.lang.phones import normalise_phone
from vsr_htk.lang.silence import SIL, SP
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.messages import format_truncated_list

Alignments = dict[str, list[Label]]
"""By utterance id: phonemes and `sil` in HTK time units, each word named at its first phoneme."""

_SILENCE_LABELS = {SIL, SP, "h#", "pau", "silence", "<sil>"}
# A few labels differ because the labeller chose another pronunciation; many, because the file holds
# words or another phone set.
_MAX_UNKNOWN_FRACTION = 0.2


def read_timed_labels(path: Path, dataset: Dataset) -> tuple[Alignments, dict[str, str]]:
    """Return the alignments in `path` and, by id, why a training utterance has none."""
    entries, alignments = read_mlf(path), {}
    for pattern, id_ in match_label_patterns(dataset.corpus, entries).items():
        if id_ in dataset.utterances:
            alignments[id_] = labels = entries[pattern]
            if any(x.start is None or x.end is None or x.end < x.start for x in labels):
                raise InputError(path, f"every label of {pattern} needs a start and a later end")
    train_ids = [utterance.id for utterance in dataset.get_usable("train")]
    if not any(map(alignments.get, train_ids)):
        raise InputError(path, 'has no entry for any training utterance, such as "*/NAME.lab"')
    alignments = _normalise_labels(path, alignments, dataset)
    alignments = {id_: labels for id_, labels in alignments.items() if labels}
    missing_ids = [id_ for id_ in train_ids if id_ not in alignments]
    return alignments, dict.fromkeys(missing_ids, f"{path} has no entry for it")


def read_corpus_labels(dataset: Dataset) -> tuple[Alignments, dict[str, str]]:
    """Return the corpus's own alignments of the training set and, by id, why some have none."""
    alignments, unaligned = {}, {}
    for utterance in dataset.get_usable("train"):
        if read_labels := dataset.corpus.label_readers.get(utterance.id):
            try:
                alignments[utterance.id] = read_labels()
            except InputError as error:
                unaligned[utterance.id] = str(error)
        else:
            unaligned[utterance.id] = "the corpus has no alignment for it"
    source = "`timed_labels.source: corpus`"
    if not alignments:
        examples = [f"{id_}: {reason}" for id_, reason in unaligned.items()][:1]
        summary = "no training utterance has phoneme times in the corpus; use `audio` or an MLF"
        raise InputError(source, "\n  ".join([summary, *examples]))
    return _normalise_labels(source, alignments, dataset), unaligned


def _normalise_labels(source: Path | str, alignments: Alignments, dataset: Dataset) -> Alignments:
    """Convert names to the lexicon's phonemes and `sil`, and remove other and empty labels."""
    phonemes = {p for variants in dataset.lexicon.values() for phones in variants for p in phones}
    unknown_labels = Counter[str]()

    def normalise_label(name: str) -> str:
        if name in phonemes:
            return name
        if name.lower() in _SILENCE_LABELS:
            return SIL
        if normalise_phone(name) not in phonemes:
            unknown_labels[name] += 1
        return normalise_phone(name)

    alignments = {
        id_: [x._replace(name=normalise_label(x.name)) for x in labels if x.start != x.end]
        for id_, labels in alignments.items()
    }
    if unknown_labels.total() > _MAX_UNKNOWN_FRACTION * sum(map(len, alignments.values())):
        names = format_truncated_list([name for name, _ in unknown_labels.most_common()])
        raise InputError(source, f"many of its labels are not phonemes of the lexicon: {names}")
    known = phonemes | {SIL}
    return {id_: [x for x in labels if x.name in known] for id_, labels in alignments.items()}
