"""`vsr-htk lips`: track lips, and train the colour network."""

from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vsr_htk.cli.locator_options import Cropped, Face
from vsr_htk.utils.errors import UsageError, VsrError

if TYPE_CHECKING:
    from vsr_htk.runtime.workers import Workers
    from vsr_htk.video.settings import LocatorSettings

app = typer.Typer(help="Track lips, and train the colour network.", no_args_is_help=True)

SnakeKind = StrEnum("SnakeKind", ["traditional", "wrapping", "pinching"])
Force = StrEnum("Force", ["gradient", "gaussian", "gvf"])

Jobs = Annotated[int | None, typer.Option(min=1, help="Processes.  [default: every core]")]
_MAX_UNITS = 256


def _make_sizes_option(description: str) -> Any:
    return typer.Option(min=1, max=_MAX_UNITS, metavar="N N", help=description)


@app.command()
def track(
    inputs: Annotated[
        list[Path], typer.Argument(help="Images, videos, or directories of video frames.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Output directory for each STEM.csv.")],
    classifier: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help="robust; colour, first fitted to the inputs; or a file from `lips train`.",
        ),
    ] = "robust",
    overlay: Annotated[
        bool, typer.Option("--overlay", help="Also write overlays and contact sheets.")
    ] = False,
    inner: Annotated[bool, typer.Option("--inner", help="Also write inner contours.")] = False,
    crops: Annotated[
        bool, typer.Option("--crops", help="Also write mouth crops, as arrays and for viewing.")
    ] = False,
    crop_size: Annotated[
        tuple[int, int] | None,
        typer.Option(min=8, max=128, metavar="WIDTH HEIGHT", help="In pixels.  [default: 96 64]"),
    ] = None,
    crop_span: Annotated[
        float | None,
        typer.Option(min=0.3, max=4, help="A crop's width in eye distances.  [default: 1.4]"),
    ] = None,
    snake: Annotated[SnakeKind, typer.Option(help="The snake type.")] = SnakeKind.pinching,
    force: Annotated[Force, typer.Option(help="The image force.")] = Force.gaussian,
    face: Face = None,
    cropped: Cropped = False,
    jobs: Jobs = None,
) -> None:
    """Find the outer lip contour in every frame."""
    from vsr_htk.cli.display import stderr_console, stdout_console
    from vsr_htk.features.inputs.settings import RegionSettings
    from vsr_htk.lips.settings import LipSettings

    if classifier not in ("robust", "colour") and not Path(classifier).is_file():
        raise UsageError(f"--classifier must be robust, colour or a file, not {classifier!r}.")
    lips = LipSettings.model_validate(
        {"classifier": classifier, "snake": {"kind": snake.value, "force": force.value}}
    )
    region = None
    if crops or crop_size or crop_span:
        width, height = crop_size or (96, 64)
        region = RegionSettings(width=width, height=height, span=crop_span or 1.4)
    locator = _make_locator_settings(cropped, face)
    with _create_workers(jobs) as workers:
        from vsr_htk.pipeline.lips_track import TrackingOptions, track_files

        options = TrackingOptions(out, lips, locator, overlay, inner, region)
        summaries = track_files(inputs, options, workers)
    for summary in summaries:
        if summary.error:
            stderr_console.print(summary.error)
            continue
        if summary.name not in (Path(summary.input).stem, Path(summary.input).name):
            stdout_console.print(f"{summary.input}: written as {summary.name}.csv")
        if summary.flagged:
            counts = f"{summary.flagged} of {summary.frames} frames flagged"
            stdout_console.print(
                f"{summary.input}: {counts}, {summary.frames - summary.found} with no lips"
            )
        if summary.skip_reason:
            stdout_console.print(f"{summary.input}: Skipped in lipreading: {summary.skip_reason}")
        for warning in summary.warnings:
            stdout_console.print(f"{summary.input}: Warning: {warning}")
    frame_count, found_count, flagged_count = (
        sum(getattr(summary, key) for summary in summaries)
        for key in ("frames", "found", "flagged")
    )
    stdout_console.print(
        f"Lips found in {found_count} of {frame_count} frames; {flagged_count} flagged. "
        f"Results: {out}"
    )
    if error_count := sum(summary.error is not None for summary in summaries):
        raise VsrError(f"{error_count} of {len(summaries)} inputs could not be read.")


@app.command()
def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The classifier to write (.npz).")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Images or videos, for `robust` to label.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            "--masks",
            "--contours",
            help="Your own labels instead: a directory of NAME.jpg with NAME.mask.png, "
            "or a CSV file with image, x0, y0, x1, y1...",
        ),
    ] = None,
    hidden: Annotated[tuple[int, int], _make_sizes_option("Units in the two hidden layers.")] = (
        15,
        9,
    ),
    epochs: Annotated[int, typer.Option(min=1, max=100_000, help="RPROP epochs.")] = 200,
    seed: Annotated[
        int, typer.Option(min=0, help="Seed for pixel sampling and initial weights.")
    ] = 0,
    search: Annotated[
        bool, typer.Option("--search", help="Try every pair of layer sizes and keep the best.")
    ] = False,
    first: Annotated[tuple[int, int], _make_sizes_option("The first layer's sizes to search.")] = (
        6,
        20,
    ),
    second: Annotated[
        tuple[int, int], _make_sizes_option("The second layer's sizes to search.")
    ] = (6, 15),
    cropped: Cropped = False,
    jobs: Jobs = None,
) -> None:
    """Train the colour network of Ramage 2013, and plot its error per epoch."""
    from vsr_htk.cli.display import stdout_console
    from vsr_htk.lips.settings import ColourSettings, LipSettings

    if bool(inputs) == bool(labels):
        raise UsageError("Give either images or videos to label, or --masks or --contours.")
    if out.suffix.lower() != ".npz" or out.is_dir():
        raise UsageError(f"--out must be a file that ends in .npz, not {out}.")
    colour = ColourSettings(hidden=hidden, epochs=epochs, seed=seed)
    settings = LipSettings(classifier="colour", masks=labels, colour=colour)
    ranges = [range(min(bounds), max(bounds) + 1) for bounds in (first, second)]
    sizes = list(product(ranges[0], ranges[1])) if search else []
    with _create_workers(jobs) as workers:
        from vsr_htk.pipeline.lips_train import train_to_file

        summary = train_to_file(
            out, settings, inputs or [], _make_locator_settings(cropped), sizes, workers
        )
    stdout_console.print(
        f"Trained a {summary.hidden[0]}-{summary.hidden[1]}-1 network on {summary.image_count} "
        f"{'labelled' if labels else 'model-labelled'} images; "
        f"mean squared error {summary.error:.4f}."
    )
    stdout_console.print("Wrote " + ", ".join(map(str, summary.paths)))


def _create_workers(jobs: int | None) -> Workers:
    from vsr_htk.cli.display import TerminalProgress
    from vsr_htk.runtime.process_setup import limit_library_threads
    from vsr_htk.runtime.workers import Workers

    limit_library_threads()
    return Workers(jobs, TerminalProgress())


def _make_locator_settings(cropped: bool, face: str | None = None) -> LocatorSettings:
    from vsr_htk.video.settings import LocatorSettings

    return LocatorSettings.model_validate(
        {"method": "whole-frame" if cropped else "face", "face": str(face or "talking")}
    )
