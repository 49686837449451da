import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.features.inputs.supplied import find_supplied_file, read_supplied_vectors
from vsr_htk.utils.errors import InputError

VECTORS = [[1.5, -2], [3, 4.25], [5, 6]]


@pytest.mark.parametrize(
    ("array", "cause"),
    [([[1, 2], [3, np.nan]], "vector 2"), ([1e300], "finite"), ([], "no vectors"), (["a"], "real")],
)
def test_invalid_array_error_names_the_cause(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read_supplied_vectors(tmp_path / "a.npy", 25)


def test_pickled_array_is_rejected(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="not a NumPy array of numbers"):
        read_supplied_vectors(tmp_path / "a.npy", 25)


def test_two_files_for_one_utterance_are_rejected(tmp_path):
    (tmp_path / "a.htk").touch()
    (tmp_path / "a.npy").touch()
    with pytest.raises(InputError, match="keep one"):
        find_supplied_file(tmp_path, "a")


@given(st.integers(0, 170), st.binary(max_size=4))
def test_corrupt_array_gives_finite_vectors_or_an_input_error(tmp_path, offset, replacement):
    path = tmp_path / "a.npy"
    np.save(path, VECTORS)
    assert read_supplied_vectors(path, 25).vectors.tolist() == VECTORS
    content = path.read_bytes()
    path.write_bytes(content[:offset] + replacement + content[offset + 2 :])
    with contextlib.suppress(InputError):
        assert np.isfinite(read_supplied_vectors(path, 25).vectors).all()
