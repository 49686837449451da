"""The `vsr-htk` command."""

import atexit
import errno
import gc
import sys
from typing import Annotated

import typer

from vsr_htk.cli.adapt import adapt
from vsr_htk.cli.align import align
from vsr_htk.cli.analyse import analyse
from vsr_htk.cli.audit import audit
from vsr_htk.cli.doctor import doctor
from vsr_htk.cli.evaluate import evaluate
from vsr_htk.cli.fit_words import fit_words
from vsr_htk.cli.init import init
from vsr_htk.cli.lips import app as lips
from vsr_htk.cli.sweep import sweep
from vsr_htk.cli.train import train
from vsr_htk.cli.transcribe import transcribe
from vsr_htk.cli.validate import validate
from vsr_htk.utils.errors import VsrError

app = typer.Typer(
    help="HMM lipreading research: from talking-face video, through HTK, to phoneme confusions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"vsr-htk {version('vsr-htk')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declare the options that precede the command name."""


for command in (
    *(init, doctor, validate, audit, train, sweep),
    *(evaluate, analyse, align, transcribe, adapt, fit_words),
):
    app.command()(command)
app.add_typer(lips, name="lips")


def main() -> None:
    """Run the command line, and report expected errors without a traceback."""
    # Without this, garbage collection of numba's objects at exit takes 0.4 s.
    atexit.register(gc.freeze)
    try:
        app()
    except VsrError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        path_prefix = f"{error.filename}: " if error.filename else ""
        print(f"Error: {path_prefix}{error.strerror or error}", file=sys.stderr)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            print(
                "Completed steps are kept. Free disk space and rerun the command.", file=sys.stderr
            )
        sys.exit(VsrError.exit_status)
