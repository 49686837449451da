"""Image sequences: directories whose images are the frames of a video."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from statistics import median_low

from vsr_htk.utils.errors import InputError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


def is_image_file(path: Path) -> bool:
    """Return whether `path` has an image's name. VidTIMIT's frames are numbers with no suffix."""
    return path.suffix.lower() in IMAGE_SUFFIXES or path.name.isdecimal()


def list_frame_files(directory: Path) -> list[Path]:
    """Return the images in `directory` in natural order, in which 2 precedes 10."""
    files = [path for path in directory.iterdir() if is_image_file(path) and path.name[0] != "."]
    if not files:
        raise InputError(directory, "the directory contains no image files")
    return sorted(files, key=_compute_natural_sort_key)


def number_frame_files(files: Sequence[Path]) -> list[int]:
    """Return each sorted file's frame index from 0. A gap in the names' numbers is one in these.

    The numbers may have any stride. Names that differ in more than one number are consecutive.
    """
    keys = [_compute_natural_sort_key(file.with_suffix("")) for file in files]
    fields = [field for field in zip_longest(*keys) if len(set(field)) > 1]
    if len(fields) != 1 or not all(isinstance(number, int) for number in fields[0]):
        return list(range(len(files)))
    steps = [int(second) - int(first) for first, second in pairwise(fields[0])]
    stride = max(median_low(steps), 1)
    return list(accumulate((max(round(step / stride), 1) for step in steps), initial=0))


def _compute_natural_sort_key(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if part.isdecimal() else part for part in parts]
