"""`vsr-htk transcribe`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

from vsr_htk.cli import options
from vsr_htk.cli.locator_options import Cropped, Face
from vsr_htk.utils.errors import UsageError, VsrError


class OutputFormat(StrEnum):
    text = "text"
    json = "json"
    srt = "srt"
    textgrid = "textgrid"


class Stream(StrEnum):
    video = "video"
    audio = "audio"


def transcribe(
    model: Annotated[
        Path, typer.Argument(help="A model file, a run directory, or `grid`, the shipped model.")
    ],
    videos: Annotated[
        list[Path], typer.Argument(metavar="VIDEO...", help="The videos to transcribe.")
    ],
    phones: Annotated[
        bool, typer.Option("--phones", help="Output phonemes instead of words.")
    ] = False,
    align: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Force-align this transcript instead of decoding."),
    ] = None,
    align_file: Annotated[
        Path | None, typer.Option(help="Force-align the transcript in this text file.")
    ] = None,
    output_format: Annotated[
        OutputFormat,
        typer.Option(
            "--format", case_sensitive=False, help="The output format. JSON has one line per video."
        ),
    ] = OutputFormat.text,
    out: Annotated[
        Path | None,
        typer.Option(help="Write one file per video to this directory instead of printing."),
    ] = None,
    stream: Annotated[
        Stream | None,
        typer.Option(case_sensitive=False, help="Use only this stream of an audio-visual model."),
    ] = None,
    face: Face = None,
    cropped: Cropped = False,
    jobs: options.JobsOption = None,
) -> None:
    """Transcribe videos with a trained model. The exit status is 1 if any video failed."""
    from vsr_htk.pipeline.transcribe import ReaderSettings, get_model_notice, transcribe_videos
    from vsr_htk.transcription.output_files import TranscriptGuard
    from vsr_htk.transcription.transcript import OUTPUT_FORMATS
    from vsr_htk.utils.files import read_text
    from vsr_htk.utils.output_names import derive_output_names
    from vsr_htk.video.settings import FaceSelection

    if align is not None and align_file:
        raise UsageError("--align and --align-file are mutually exclusive.")
    if (
        len(videos) > 1
        and out is None
        and output_format in (OutputFormat.srt, OutputFormat.textgrid)
    ):
        raise UsageError(f"--format {output_format} with {len(videos)} videos requires --out DIR.")
    text = read_text(align_file) if align_file else align
    suffix, format_transcript = OUTPUT_FORMATS[output_format]
    names = [f"{name}{suffix}" for name in derive_output_names(videos)]
    inputs = filter(None, [model, align_file])
    guard = out and TranscriptGuard(out, dict(zip(names, videos, strict=True)), inputs)
    if guard:
        guard.check_names(names)
    face_selection = cast(FaceSelection | None, face and face.value)
    reader = ReaderSettings(model, face_selection, cropped, stream and stream.value)
    results = transcribe_videos(reader, videos, text, phones, jobs)
    has_failed = False
    for name, result in zip(names, results, strict=True):
        if isinstance(result, VsrError):
            print(f"Error: {result}", file=sys.stderr)
            has_failed = True
            continue
        for warning in result.warnings:
            print(f"Warning: {result.video}: {warning}", file=sys.stderr)
        if streams := result.describe_streams():
            print(f"Streams: {result.video}: {streams}", file=sys.stderr)
        if guard:
            guard.write_transcript(name, format_transcript(result))
            print(f"{guard.directory / name}: {result.text}", flush=True)
        else:
            print(format_transcript(result), end="", flush=True)
    if notice := get_model_notice(reader):
        print(f"Note: {notice}", file=sys.stderr)
    raise typer.Exit(int(has_failed))
