"""`lips track`: contour tables, mouth crops, overlays and contact sheets for stills and videos."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.inputs.settings import RegionSettings, TrackingSettings
from vsr_htk.features.inputs.tracking import NO_CONTOURS, TrackedFrame, build_track_blocks
from vsr_htk.features.inputs.visibility import (
    describe_missing_mouth,
    find_mouth_skip_reason,
    list_mouth_warnings,
)
from vsr_htk.lips import overlay
from vsr_htk.lips.classifiers import Classifier
from vsr_htk.lips.colour import ColourNetwork
from vsr_htk.lips.contour_files import (
    FrameWriter,
    SheetRow,
    open_contour_table,
    open_quality_table,
    write_sheets,
)
from vsr_htk.lips.crop_files import open_crop_writer
from vsr_htk.lips.occlusion import locate_visible_lips
from vsr_htk.lips.settings import LipSettings
from vsr_htk.lips.tracker import track_lips
from vsr_htk.lips.training import make_classifier
from vsr_htk.lips.weights import save_weights
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.outputs import OutputGuard
from vsr_htk.utils.errors import InputError, UsageError
from vsr_htk.utils.files import write_json
from vsr_htk.utils.output_names import derive_output_names
from vsr_htk.video.decode import read_frames
from vsr_htk.video.image_sequences import is_image_file
from vsr_htk.video.settings import LocatorSettings

SUMMARY_VERSION = 1
SUMMARY_FILE = "summary.json"
COLOUR_NETWORK_FILE = "colour.npz"


@dataclass(frozen=True)
class TrackingOptions:
    output_directory: Path
    lips: LipSettings
    locator: LocatorSettings
    overlay: bool
    inner: bool
    crops: RegionSettings | None = None


@dataclass
class TrackingSummary:
    """Frame counts and defects of one input. The field names are the keys in summary.json."""

    input: str
    name: str
    frames: int = 0
    found: int = 0
    flagged: int = 0
    error: str | None = None
    skip_reason: str | None = None
    warnings: list[str] = field(default_factory=list)


def track_files(
    inputs: Sequence[Path], options: TrackingOptions, workers: Workers
) -> list[TrackingSummary]:
    """Track each input. An unreadable one has its `error` set, and the rest are still tracked."""
    inputs = list({path.absolute(): path for path in inputs}.values())
    jobs = list(zip(inputs, derive_output_names(inputs), strict=True))
    guard = _create_guard(jobs, options)
    classifier = _prepare_classifier(inputs, options, workers)
    with guard.stage_files() as directory:
        if options.lips.classifier == "colour":
            save_weights(directory / COLOUR_NETWORK_FILE, classifier.arrays)
        track_file = partial(_track_file, directory, options, classifier)
        results = workers.map(track_file, jobs, "Tracking lips")
        summaries = [summary for summary, _ in results]
        document = {"version": SUMMARY_VERSION, "inputs": [vars(summary) for summary in summaries]}
        write_json(directory / SUMMARY_FILE, document)
        write_sheets(directory / "sheets", [tiles for _, tiles in results])
    return summaries


def _create_guard(jobs: Sequence[tuple[Path, str]], options: TrackingOptions) -> OutputGuard:
    """Raise UsageError if an output would replace a file that this command did not write."""
    inputs = [path for path, _ in jobs]
    names = [SUMMARY_FILE, *(name for job in jobs for name in _name_outputs(job, options).values())]
    if isinstance(options.lips.classifier, Path):
        inputs.append(options.lips.classifier)
    if options.lips.classifier == "colour":
        names.append(COLOUR_NETWORK_FILE)
    if options.overlay:
        names.append("sheets/001.jpg")
    guard = OutputGuard(options.output_directory, "lips track", inputs)
    guard.check_names(names)
    return guard


def _name_outputs(job: tuple[Path, str], options: TrackingOptions) -> dict[str, str]:
    """Return the relative path of each kind of file that is written for one input."""
    path, name = job
    suffix = "png" if _is_still(path) else "mp4"
    names = {"outer": f"{name}.csv", "quality": f"quality/{name}.csv"}
    if options.inner:
        names["inner"] = f"inner/{name}.csv"
    if options.overlay:
        names["overlay"] = f"overlays/{name}.{suffix}"
    if options.crops:
        names |= {"crops": f"crops/{name}.npz", "crop_preview": f"crops/{name}.{suffix}"}
    return names


def _is_still(path: Path) -> bool:
    return is_image_file(path) and not path.is_dir()


def _prepare_classifier(
    inputs: Sequence[Path], options: TrackingOptions, workers: Workers
) -> Classifier:
    inner_error = UsageError("Only the robust classifier finds inner contours.")
    if options.inner and options.lips.classifier == "colour":
        raise inner_error
    classifier = make_classifier(options.lips, inputs, options.locator, workers)
    if options.inner and isinstance(classifier, ColourNetwork):
        raise inner_error
    return classifier


def _track_file(
    directory: Path, options: TrackingOptions, classifier: Classifier, job: tuple[Path, str]
) -> tuple[TrackingSummary, list[bytes]]:
    """Write one input's files, and return its summary and JPEG contact sheet tiles."""
    (path, name), sheet_row, blocks = job, SheetRow(), []
    paths = {kind: directory / output for kind, output in _name_outputs(job, options).items()}

    def write_frames(writers: list[FrameWriter]) -> Iterator[TrackedFrame]:
        frames = read_frames(path, options.locator.folder_rate)
        located = locate_visible_lips(frames, options.locator, classifier)
        for frame, mouth, lips in track_lips(
            located, classifier, options.lips.snake, options.inner
        ):
            for write_frame in writers:
                write_frame(frame, lips)
            sheet_row.add_frame((frame, mouth, lips))
            yield TrackedFrame(frame, mouth, NO_CONTOURS, lips.found, lips.flagged)

    try:
        with ExitStack() as exit_stack:
            frames = write_frames(_open_writers(exit_stack, paths))
            write_crops = options.crops and exit_stack.enter_context(
                open_crop_writer(paths["crops"], paths["crop_preview"])
            )
            settings = (
                TrackingSettings(options.locator, options.crops, None) if options.crops else None
            )
            for block in build_track_blocks(frames, settings):
                if write_crops:
                    write_crops(block.rois, block.times, block.usable)
                blocks.append(block._replace(rois=np.empty((len(block.times), 0))))
    except InputError as error:
        return TrackingSummary(str(path), name, error=str(error)), []
    summary = _summarise_track(MouthTrack.concatenate(blocks), job, options.locator)
    return summary, sheet_row.encode_tiles(name) if options.overlay else []


def _summarise_track(
    track: MouthTrack, job: tuple[Path, str], locator: LocatorSettings
) -> TrackingSummary:
    path, name = job
    counts = len(track.times), int(track.usable.sum()), int(track.flagged.sum())
    summary = TrackingSummary(str(path), name, *counts)
    if not summary.found:
        has_face = locator.method == "whole-frame" or bool(track.face_found.any())
        summary.skip_reason = describe_missing_mouth(has_face)
    elif summary.frames > 1 or not _is_still(path):
        summary.skip_reason = find_mouth_skip_reason(track, locator.max_gap)
        summary.warnings = list_mouth_warnings(track)
    return summary


def _open_writers(exit_stack: ExitStack, paths: dict[str, Path]) -> list[FrameWriter]:
    tables = [open_contour_table(paths["outer"]), open_quality_table(paths["quality"])]
    if "inner" in paths:
        tables.append(open_contour_table(paths["inner"], inner=True))
    writers = [exit_stack.enter_context(table) for table in tables]
    if "overlay" in paths:
        write_overlay = exit_stack.enter_context(overlay.open_media_writer(paths["overlay"]))
        writers.append(
            lambda frame, lips: write_overlay(overlay.draw_overlay(frame, lips), frame.time)
        )
    return writers
