"""Vectorised formatting of arrays as C's "%e". benchmarks/model_writing.py measures its gain."""

import numpy as np

_MAX_SHIFT = 60  # Exceeds the decimal shift that any float32 needs.
_POWERS_OF_TEN = np.array([float(10**n) for n in range(_MAX_SHIFT + 1)])
_MULTIPLIERS = np.concatenate([np.ones(_MAX_SHIFT), _POWERS_OF_TEN])
_DIVISORS = _MULTIPLIERS[::-1].copy()


def _build_cell_table(texts: list[str]) -> np.ndarray:
    return np.frombuffer("".join(texts).encode(), np.uint32)


# A number is four cells of four bytes, such as "  -1" ".234" "567e" "+01 ". NULs are dropped.
_LEADING_CELLS = _build_cell_table([f" {sign}\0{digit}" for sign in "\0-" for digit in range(10)])
_MIDDLE_CELLS = _build_cell_table([f".{n:03}" for n in range(1000)])
_TRAILING_CELLS = _build_cell_table([f"{n:03}e" for n in range(1000)])
_EXPONENT_CELLS = _build_cell_table(
    [f"{6 - shift:+03}\0" for shift in range(-_MAX_SHIFT, _MAX_SHIFT + 1)]
)
_BLOCK_SIZE = 1 << 14  # Values per block, so that the temporary arrays stay in the CPU cache.


def format_rows(values: np.ndarray) -> tuple[list[bytes], np.ndarray]:
    """Format `values`, of shape (row_count, column_count), as " %e" per element.

    Return one line per row, without a newline, and the float32 array that the text parses to.
    """
    lines: list[bytes] = []
    rounded = np.empty(values.shape, np.float32)
    rows_per_block = max(1, _BLOCK_SIZE // values.shape[1])
    for start in range(0, len(values), rows_per_block):
        block = slice(start, start + rows_per_block)
        text, rounded[block] = _format_block(values[block])
        lines += text.split(b"\n")[:-1]
    return lines, rounded


def _format_block(values: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Scale each value by a power of ten to seven digits, and look the digits up in the tables."""
    magnitudes = np.abs(values.astype(np.float32)).astype(np.float64)
    exponents = np.floor(np.log10(magnitudes + (magnitudes == 0))).astype(np.intp)
    shift_indices = _MAX_SHIFT + 6 - exponents
    significands = np.rint(
        magnitudes * _MULTIPLIERS.take(shift_indices) / _DIVISORS.take(shift_indices)
    )
    has_carry = significands >= 1e7
    significands[has_carry] = 1e6
    shift_indices -= has_carry
    rounded = np.copysign(
        significands * _DIVISORS.take(shift_indices) / _MULTIPLIERS.take(shift_indices), values
    )

    seven_digits = significands.astype(np.uint32)
    four_digits = seven_digits // 1000
    first_digit = four_digits // 1000
    cells = np.empty((*values.shape, 4), np.uint32)
    cells[..., 0] = _LEADING_CELLS.take(first_digit + np.signbit(values) * np.uint32(10))
    cells[..., 1] = _MIDDLE_CELLS.take(four_digits - first_digit * 1000)
    cells[..., 2] = _TRAILING_CELLS.take(seven_digits - four_digits * 1000)
    cells[..., 3] = _EXPONENT_CELLS.take(shift_indices)
    cells.view(np.uint8)[:, -1, -1] = ord("\n")
    return cells.tobytes().translate(None, b"\0"), rounded
