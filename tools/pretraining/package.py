"""Make the shipped model `grid` from a run of lombard-best.

python tools/pretraining/package.py RUN
"""

import sys
from dataclasses import replace

from vsr_htk.storage.model_file import (
    SHIPPED_MODEL_DIRECTORY,
    find_model_file,
    read_model_file,
    write_model_file,
)

NOTICE = (
    "The model `grid` knows only sentences of GRID's grammar, such as “bin blue at f two now”: a "
    "command, a colour, a preposition, a letter, a digit and an adverb. It answers with such a "
    "sentence whatever was said."
)


def main() -> None:
    model = read_model_file(find_model_file(sys.argv[1]))
    # GRID has other people under the same names.
    sets = {
        subset: record.model_copy(
            update={"speakers": tuple(f"lombard-grid/{name}" for name in record.speakers)}
        )
        for subset, record in model.header.sets.items()
    }
    header = model.header.model_copy(update={"name": "grid", "notice": NOTICE, "sets": sets})
    write_model_file(SHIPPED_MODEL_DIRECTORY / "grid.vsr", replace(model, header=header))


if __name__ == "__main__":
    main()
