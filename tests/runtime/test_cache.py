import os
from unittest import mock

import numpy as np
import pytest

from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.hashing import hash_file, hash_values

# The first array is larger than the ZIP reader's buffer, so its header is parsed before its CRC.
ARRAYS = {"vectors": np.arange(6000, dtype=np.float32).reshape(2000, 3), "mask": np.array([True])}


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


def assert_equals_arrays(actual):
    assert actual.keys() == ARRAYS.keys()
    for name, expected in ARRAYS.items():
        np.testing.assert_array_equal(actual[name], expected, strict=True)


def test_arrays_are_computed_once_per_kind_and_key(cache):
    compute = mock.Mock(return_value=ARRAYS)
    assert_equals_arrays(cache.get_or_compute("kind", "key", compute))
    assert_equals_arrays(Cache(cache.root).get_or_compute("kind", "key", compute))
    assert compute.call_count == 1
    cache.get_or_compute("kind", "other", compute)
    cache.get_or_compute("other", "key", compute)
    assert compute.call_count == 3


@pytest.mark.parametrize(
    ("value", "expected"),
    [({"é": (1, 2.5, None)}, {"é": [1, 2.5, None]}), ("text", "text"), ([], []), ({}, {}), (0, 0)],
)
def test_json_value_is_computed_once_and_equal_on_miss_and_hit(cache, value, expected):
    compute = mock.Mock(return_value=value)
    assert [cache.get_or_compute("kind", "key", compute) for _ in range(2)] == [expected] * 2
    assert compute.call_count == 1


@pytest.mark.parametrize(
    "corrupt",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[: len(content) // 2], id="truncated"),
        pytest.param(lambda content: content[:9000] + b"\xff" + content[9001:], id="data"),
        pytest.param(lambda content: content.replace(b"(2000, 3)", b"(1000, 3)"), id="shape"),
        pytest.param(lambda content: content.replace(b"(2000, 3)", b"(2000, 3("), id="header"),
    ],
)
def test_corrupt_entry_is_recomputed_and_replaced(cache, corrupt):
    cache.store("kind", "key", ARRAYS)
    path = cache.get_path("kind", "key")
    path.write_bytes(corrupt(path.read_bytes()))
    assert cache.load("kind", "key") is None
    assert_equals_arrays(cache.get_or_compute("kind", "key", lambda: ARRAYS))
    assert_equals_arrays(cache.load("kind", "key"))


def test_hash_files_reads_only_changed_files(cache, tmp_path):
    video, image_directory = tmp_path / "video", tmp_path / "images"
    image_directory.mkdir()
    video.write_text("video")
    (image_directory / "1").write_text("image")
    paths = [video, image_directory]
    original_digests = cache.hash_files(paths)
    assert original_digests == {path: hash_file(path) for path in paths}

    (image_directory / "2").write_text("image")
    with mock.patch("vsr_htk.runtime.cache.hash_file", wraps=hash_file) as hash_file_spy:
        digests = Cache(cache.root).hash_files(paths)
    hash_file_spy.assert_called_once_with(image_directory)
    assert digests[video] == original_digests[video]
    assert digests[image_directory] != original_digests[image_directory]


def test_hash_files_detects_edit_that_preserves_size_and_mtime(cache, tmp_path):
    path = tmp_path / "video"
    path.write_text("old")
    original_stat, original_digests = path.stat(), cache.hash_files([path])
    while path.stat().st_ctime_ns == original_stat.st_ctime_ns:  # File times have coarse ticks.
        path.write_text("new")
        os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert cache.hash_files([path]) == {path: hash_file(path)} != original_digests


def test_hash_values_depends_on_dtype_and_shape_but_not_key_order():
    zeros = np.zeros(4, np.float32)
    arrays = [zeros, zeros.copy(), zeros.view(np.int32), zeros.reshape(2, 2), zeros + 1]
    assert len({hash_values(array) for array in arrays}) == 4
    assert hash_values({"a": 1, "b": 2}) == hash_values({"b": 2, "a": 1})
