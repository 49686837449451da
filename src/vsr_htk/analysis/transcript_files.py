"""References and hypotheses as a run stores them: lines of `id label label ...`."""

from collections.abc import Collection, Iterable
from pathlib import Path

from vsr_htk.htk.scoring import Score, score
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.utils.files import read_text


def read_transcripts(path: Path) -> dict[str, list[str]]:
    """Read the labels of each utterance, by id."""
    return parse_transcripts(read_text(path), path)


def parse_transcripts(text: str, path: Path) -> dict[str, list[str]]:
    lines = [(number, line.split()) for number, line in enumerate(text.split("\n"), start=1)]
    entries = [(number, fields[0], fields[1:]) for number, fields in lines if fields]
    return index_by_id(path, entries, "; lines are `id label ...` or `label ... (id)`")


def index_by_id[Labels](
    path: Path, entries: Iterable[tuple[int | None, str, Labels]], hint: str = ""
) -> dict[str, Labels]:
    """Convert entries of line number, id and labels to a mapping, or raise on a repeated id."""
    transcripts = {}
    for line, utterance_id, labels in entries:
        if utterance_id in transcripts:
            raise InputError(path, f"has the id {utterance_id!r} twice{hint}", line)
        transcripts[utterance_id] = labels
    return transcripts


def score_files(reference: Path, hypothesis: Path, ignore: Collection[str] = ()) -> Score:
    """Score every reference in the file. One without a hypothesis counts as deletions."""
    references, hypotheses = read_transcripts(reference), read_transcripts(hypothesis)
    try:
        return score(references, hypotheses, ignore)
    except VsrError as error:
        raise InputError(hypothesis, str(error)) from error
