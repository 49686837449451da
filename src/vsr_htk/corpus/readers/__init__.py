"""The registry of corpus readers.

To add a corpus, write a module that defines `READER`, a `CorpusReader`, and add one line to
`READER_MODULES`. Readers are imported on first use, so listing the kinds imports nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vsr_htk.corpus.reader import CorpusReader

# The module of each `corpus.kind`. `vsr-htk init` tries the readers in this order.
READER_MODULES = {
    "manifest": "vsr_htk.corpus.readers.manifest",
    "vidtimit": "vsr_htk.corpus.readers.vidtimit",
    "tcd-timit": "vsr_htk.corpus.readers.tcd_timit",
    "lombard-grid": "vsr_htk.corpus.readers.lombard_grid",
    "avletters": "vsr_htk.corpus.readers.avletters",
    "grid": "vsr_htk.corpus.readers.grid",
    "synthetic": "vsr_htk.corpus.readers.synthetic",
}


def load_reader(kind: str) -> CorpusReader:
    """Import and return the reader that is registered for `kind`."""
    return import_module(READER_MODULES[kind]).READER


def format_corpus_kinds() -> str:
    """Return the registered kinds as a comma-separated list, for help and error messages."""
    return ", ".join(READER_MODULES)
