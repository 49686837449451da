"""HTK's files of one global CMLLR transform, and its masks, which name a file's speaker."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vsr_htk.htk.float_format import format_rows
from vsr_htk.htk.macro_scanner import END_OF_FILE, MacroScanner
from vsr_htk.htk.model_types import list_slices
from vsr_htk.htk.parameters import MAX_DIMENSION

_UNSUPPORTED_CAUSE = "only HTK itself supports other than one global CMLLR transform"


class FeatureTransform(NamedTuple):
    """The affine map from a vector `x` to `matrix @ x + bias`."""

    matrix: np.ndarray
    bias: np.ndarray
    block_sizes: tuple[int, ...]
    """The sizes of the diagonal blocks of `matrix`, outside which it is zero."""

    @classmethod
    def create_identity(cls, dimension: int) -> FeatureTransform:
        return cls(np.eye(dimension), np.zeros(dimension), (dimension,))

    def transform_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Return float32 vectors of the shape of `vectors`, (frame_count, dimension)."""
        return (vectors @ self.matrix.T + self.bias).astype(np.float32)

    def compute_log_determinant(self) -> float:
        """Return the term that the transform adds to each frame's log likelihood."""
        return float(np.linalg.slogdet(self.matrix).logabsdet)


def split_into_blocks(dimension: int, max_block_size: int) -> tuple[int, ...]:
    """Return the sizes of the fewest blocks that cover `dimension`. They differ by at most 1."""
    return tuple(map(len, np.array_split(range(dimension), -(-dimension // max_block_size))))


def match_mask(mask: str, file_name: str) -> str | None:
    """Return the characters of `file_name` at the `%` of `mask`, or None if it does not match."""
    wildcards = {"%": "(.)", "?": ".", "*": ".*?"}
    match = re.fullmatch("".join(wildcards.get(c) or re.escape(c) for c in mask), file_name)
    return "".join(match.groups()) if match else None


def format_transform(name: str, base_class: str, transform: FeatureTransform | None) -> str:
    """Return the macro `name`. None is the file of a speaker with too little data."""

    def format_values(values: np.ndarray) -> str:
        return b"\n".join(format_rows(np.atleast_2d(values).astype(np.float32))[0]).decode()

    count = int(transform is not None)
    lines = [f'~a "{name}"', "<ADAPTKIND>BASE", f'<BASECLASS>~b "{base_class}"', "<XFORMSET>"]
    lines += ["<XFORMKIND>CMLLR", f"<NUMXFORMS> {count}"]
    if transform:
        matrix, bias, sizes = transform
        lines += ["<LINXFORM> 1", f"<VECSIZE> {len(bias)}", "<OFFSET>", f"<BIAS> {len(bias)}"]
        lines += [format_values(bias), f"<LOGDET> {2 * transform.compute_log_determinant():e}"]
        lines += [f"<BLOCKINFO> {len(sizes)} {' '.join(map(str, sizes))}"]
        for number, (size, block) in enumerate(zip(sizes, list_slices(sizes), strict=True), 1):
            lines += [f"<BLOCK> {number}", f"<XFORM> {size} {size}"]
            lines += [format_values(matrix[block, block])]
    return "\n".join([*lines, "<XFORMWGTSET>", f"<CLASSXFORM> 1 {count}", ""])


def read_transform(path: Path, dimension: int) -> tuple[str, FeatureTransform | None]:
    """Return the name of the base class, and the transform unless the file has none."""
    parser = _TransformParser(path)
    parser.skip_tag("~a")
    parser.skip_tag("<ADAPTKIND>", "BASE")
    parser.skip_tag("<BASECLASS>", "")
    parser.expect_tag("~b")
    base_class = parser.parse_new_name({})
    parser.skip_tag("<XFORMSET>", "")
    parser.skip_tag("<XFORMKIND>", "CMLLR")
    count = parser.parse_integer("<NUMXFORMS>", maximum=1, minimum=0)
    transform = parser.parse_transform(dimension) if count else None
    parser.skip_tag("<XFORMWGTSET>", "")
    parser.skip_tag("<CLASSXFORM>", f"1 {count}")
    parser.skip_tag(END_OF_FILE)
    return base_class, transform


class _TransformParser(MacroScanner):
    def skip_tag(self, tag: str, body: str | None = None) -> None:
        if self.tag != tag or body not in (None, " ".join(self.body.upper().split())):
            expected = f"{tag} {body or ''}".strip()
            raise self.make_error(f"expected {expected}; {_UNSUPPORTED_CAUSE}")
        self.advance_tag()

    def parse_array(self, tag: str, *shape: int) -> np.ndarray:
        sizes, values = np.split(self.parse_numbers(tag), [len(shape)])
        if tuple(sizes) != shape or len(values) != np.prod(shape):
            raise self.make_error(f"{tag} must have the shape {shape}, and that many values")
        self.advance_tag()
        return values.reshape(shape)

    def parse_transform(self, dimension: int) -> FeatureTransform:
        self.skip_tag("<LINXFORM>", "1")
        if (size := self.parse_integer("<VECSIZE>", MAX_DIMENSION)) != dimension:
            raise self.make_error(f"<VECSIZE> is {size}, but the models have {dimension}")
        self.skip_tag("<OFFSET>", "")
        bias = self.parse_array("<BIAS>", dimension)
        self.skip_tag("<LOGDET>")  # Ignored, because it is derived from the matrix.
        count, *values = self.parse_numbers("<BLOCKINFO>")
        sizes = tuple(self.check_integer(value, dimension) for value in values)
        if len(sizes) != count or sum(sizes) != dimension:
            raise self.make_error(f"<BLOCKINFO> needs {count:g} sizes that sum to {dimension}")
        self.advance_tag()
        matrix = np.zeros((dimension, dimension))
        for number, (size, block) in enumerate(zip(sizes, list_slices(sizes), strict=True), 1):
            self.skip_tag("<BLOCK>", str(number))
            matrix[block, block] = self.parse_array("<XFORM>", size, size)
        if not np.linalg.slogdet(matrix).sign:
            raise self.make_error("the preceding matrix is singular")
        return FeatureTransform(matrix, bias, sizes)
