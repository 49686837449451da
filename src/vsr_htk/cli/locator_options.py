"""The options that `lips` and `transcribe` share for locating the mouth."""

from enum import StrEnum
from typing import Annotated

import typer

FaceChoice = StrEnum("FaceChoice", ["talking", "largest", "left", "right"])

Face = Annotated[
    FaceChoice | None,
    typer.Option(help="Which face to follow if there are several.  [default: talking]"),
]
Cropped = Annotated[
    bool, typer.Option("--cropped", help="The frames show only the mouth, and are used whole.")
]
