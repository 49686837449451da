"""Lip and skin pixel labels for training the colour network."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vsr_htk.lips.classifiers import load_robust_classifier
from vsr_htk.lips.maps import MAP
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.tables import Record, read_table
from vsr_htk.video.decode import read_frames
from vsr_htk.video.frame import Frame
from vsr_htk.video.image_sequences import is_image_file
from vsr_htk.video.region import MouthPose

LIP, SKIN, UNLABELLED = 1, -1, 0
MASK_SUFFIX = ".mask"

_MIN_CONFIDENCE = 0.6  # segmenter probability needed to label a pixel
_MOUTH_WIDTH = 0.8  # in face units
_MIN_LIP_WIDTH = 8  # pixels
_WHITE, _GREY = 255, 128
_MASK_TOLERANCE = 64  # maximum difference of a mask value from white or black


class LabelledImage(NamedTuple):
    image: np.ndarray  # RGB, the lip map's region
    labels: np.ndarray  # LIP, SKIN or UNLABELLED for each pixel


def label_with_segmenter(
    located_frames: Iterable[tuple[Frame, MouthPose]],
) -> Iterator[LabelledImage]:
    """Yield model-labelled images, skipping frames in which `robust` finds no lips."""
    segmenter = load_robust_classifier()
    for frame, mouth in located_frames:
        image = segmenter.region.cut(frame, mouth, colour=True)
        inside, opening = segmenter.predict_maps(image[None], opening=True)[0]
        lip_mask, skin_mask = (
            (inside > _MIN_CONFIDENCE) & (opening < 1 - _MIN_CONFIDENCE),
            inside < 1 - _MIN_CONFIDENCE,
        )
        if mouth.found and lip_mask.any():
            yield _build_example(frame, mouth, lip_mask, skin_mask)


def read_labelled_images(path: Path) -> list[LabelledImage]:
    """Read a directory of images with masks, or a table of contours."""
    return list(_read_mask_examples(path) if path.is_dir() else _read_contour_examples(path))


def list_label_files(path: Path) -> list[Path]:
    """Return every file that `read_labelled_images` reads, for use in a cache key."""
    if path.is_dir():
        return [file for pair in _list_mask_pairs(path) for file in pair]
    return [path, *_read_contours(path)]


def _list_mask_pairs(directory: Path) -> list[tuple[Path, Path]]:
    files = sorted(
        f for f in directory.iterdir() if is_image_file(f) and not f.name.startswith(".")
    )
    masks = {f.stem.lower().removesuffix(MASK_SUFFIX): f for f in files if _is_mask(f)}
    image_paths = [file for file in files if not _is_mask(file)]
    if not masks:
        raise InputError(
            directory, f"contains no masks; the mask of NAME.jpg is NAME{MASK_SUFFIX}.png"
        )
    for image_path in image_paths:
        if image_path.stem.lower() not in masks:
            raise InputError(image_path, f"has no mask named {image_path.stem}{MASK_SUFFIX}.png")
    for name in sorted(masks.keys() - {image_path.stem.lower() for image_path in image_paths}):
        raise InputError(masks[name], "is a mask with no matching image")
    return [(image_path, masks[image_path.stem.lower()]) for image_path in image_paths]


def _is_mask(file: Path) -> bool:
    return file.stem.lower().endswith(MASK_SUFFIX)


def _read_mask_examples(directory: Path) -> Iterator[LabelledImage]:
    for image_path, mask_path in _list_mask_pairs(directory):
        frame, mask = next(read_frames(image_path)), next(read_frames(mask_path)).to_grey()
        if mask.shape != (frame.height, frame.width):
            message = f"has size {mask.shape[1]}x{mask.shape[0]}, expected its image's"
            raise InputError(mask_path, f"{message} {frame.width}x{frame.height}")
        yield _build_example_from_mask(frame, mask, mask_path)


def _read_contour_examples(table_path: Path) -> Iterator[LabelledImage]:
    for image_path, contours in _read_contours(table_path).items():
        if "outer" not in contours:
            raise InputError(table_path, f"{image_path.name} has no outer contour")
        frame = next(read_frames(image_path))
        mask = np.zeros((frame.height, frame.width), np.uint8)
        for name, value in (("outer", _WHITE), ("inner", _GREY)):
            if name not in contours:
                continue
            if contours[name].min() < -1 or (contours[name] > mask.shape[::-1]).any():
                message = f"the {name} contour of {image_path.name} extends outside the image"
                raise InputError(table_path, message)
            cv2.fillPoly(mask, [np.round(contours[name] * 16).astype(np.int32)], [value], shift=4)
        yield _build_example_from_mask(frame, mask, image_path)


def _read_contours(table_path: Path) -> dict[Path, dict[str, np.ndarray]]:
    contours_by_image: dict[Path, dict[str, np.ndarray]] = defaultdict(dict)
    for record in read_table(table_path, ["image", "x0", "y0"]):
        name, kind = record.values["image"], record.values.get("contour", "").lower() or "outer"
        image_path = table_path.parent / name.replace("\\", "/")
        if not image_path.is_file():
            raise InputError(table_path, f"the image {name!r} does not exist", record.line)
        if kind not in ("outer", "inner"):
            raise InputError(table_path, f"contour={kind!r} must be outer or inner", record.line)
        if kind in contours_by_image[image_path]:
            raise InputError(table_path, f"{name} has a second {kind} contour", record.line)
        contours_by_image[image_path][kind] = _parse_points(table_path, record)
    if not contours_by_image:
        raise InputError(table_path, "contains no contours")
    return contours_by_image


def _parse_points(table_path: Path, record: Record) -> np.ndarray:
    point_count = sum(name[1:].isdecimal() and name[0] == "x" for name in record.values)
    cells = [
        record.values.get(f"{axis}{index}", "") for index in range(point_count) for axis in "xy"
    ]
    while cells and not cells[-1]:
        cells.pop()
    try:
        points = np.array([float(cell.replace(",", ".")) for cell in cells]).reshape(-1, 2)
    except ValueError:
        points = np.empty((0, 2))
    if len(points) < 3 or not np.isfinite(points).all():
        message = "a contour needs numbers for three or more points, as x0, y0, x1, y1 and so on"
        raise InputError(table_path, message, record.line)
    return points


def _build_example_from_mask(frame: Frame, mask: np.ndarray, source: Path) -> LabelledImage:
    """Derive the mouth's position and scale from `mask`, so that no face detection is needed."""
    is_white = mask > _WHITE - _MASK_TOLERANCE
    left, top, width, height = cv2.boundingRect(is_white.astype(np.uint8))
    if not width or is_white[[0, -1]].all():
        raise InputError(
            source, "marks no lips; they must be white, and the surrounding skin black"
        )
    if width < _MIN_LIP_WIDTH:
        raise InputError(
            source, f"lip width {width} is below the minimum of {_MIN_LIP_WIDTH} pixels"
        )
    mouth = MouthPose(left + (width - 1) / 2, top + (height - 1) / 2, width / _MOUTH_WIDTH, 0)
    lip_mask, skin_mask = (
        MAP.cut(Frame.from_array(part.astype(np.uint8) * _WHITE), mouth) > _WHITE - _MASK_TOLERANCE
        for part in (is_white, mask < _MASK_TOLERANCE)
    )
    return _build_example(frame, mouth, lip_mask, skin_mask)


def _build_example(
    frame: Frame, mouth: MouthPose, lip_mask: np.ndarray, skin_mask: np.ndarray
) -> LabelledImage:
    labels = np.select([lip_mask, skin_mask], [LIP, SKIN], UNLABELLED).astype(np.int8)
    return LabelledImage(MAP.cut(frame, mouth, colour=True), labels)
