"""The test set's N-best lists and lattices, with HTK's symbols replaced by the user's spelling."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from vsr_htk.htk.strings import quote_name
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.decoding import FinalSystem
from vsr_htk.plan.recognition import LATTICE_EXTENSION
from vsr_htk.plan.trainer import AcousticModelTrainer
from vsr_htk.utils.files import read_text, write_atomic
from vsr_htk.utils.tables import write_csv

_MLF_ENTRY = re.compile(r'^"([^\n]*)"\n(.*?)^\.$', re.MULTILINE | re.DOTALL)
_LATTICE_WORD = re.compile(r"(?<=\sW=)\S+")


def write_alternatives(
    directory: Path, trainer: AcousticModelTrainer, systems: Mapping[Task, FinalSystem]
) -> None:
    """Write `test.TASK.nbest.csv` and `test.TASK.lattices/NAME.lat`, where a system has them."""
    work_directory = trainer.executor.directory
    for task, system in systems.items():
        names = trainer.symbols.word_names if task == "words" else trainer.symbols.unit_names
        if step_names := system.alternative_steps.get("nbest"):
            rows = sorted(
                (trainer.ids[name], rank, " ".join(names[symbol] for symbol in symbols))
                for step in trainer.executor.steps
                if step.name in step_names
                for path in step.label_outputs
                for name, rank, symbols in _read_nbest_lists(work_directory / path)
            )
            header = ("id", "rank", "hypothesis")
            write_csv(directory / f"test.{task}.nbest.csv", [header, *rows])
        for step_name in system.alternative_steps.get("lattices", ()):
            for path in sorted((work_directory / step_name).glob(f"*.{LATTICE_EXTENSION}")):
                text = _rename_lattice_words(read_text(path), names)
                write_atomic(directory / f"test.{task}.lattices" / path.name, text)


def _read_nbest_lists(path: Path) -> Iterator[tuple[str, int, list[str]]]:
    """Yield each hypothesis's utterance name, rank from 1 and symbols."""
    for pattern, body in _MLF_ENTRY.findall(read_text(path)):
        for rank, alternative in enumerate(body.split("///\n"), 1):
            symbols = [line.split()[2] for line in alternative.splitlines()]
            yield PurePosixPath(pattern).stem, rank, symbols


def _rename_lattice_words(text: str, names: Mapping[str, str]) -> str:
    return _LATTICE_WORD.sub(lambda match: quote_name(names.get(match[0], match[0])), text)
