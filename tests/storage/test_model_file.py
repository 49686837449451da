import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk import Lipreader
from vsr_htk.storage import formats, model_file
from vsr_htk.storage.model_file import read_model_file, write_model_file
from vsr_htk.utils.errors import InputError


@pytest.fixture(scope="module")
def model_path(release_directory):
    return release_directory / "models/lda/model.vsr"


@pytest.fixture
def header_values(model_path):
    return json.loads(zipfile.Path(model_path, "model.json").read_text())


@pytest.fixture
def write_modified_model(model_path, tmp_path):
    """Copy the model file with some members added or replaced, and return the copy's path."""

    def write_copy(members):
        path = tmp_path / "modified.vsr"
        with zipfile.ZipFile(model_path) as source, zipfile.ZipFile(path, "w") as target:
            original_members = {name: source.read(name) for name in source.namelist()}
            for name, content in (original_members | members).items():
                target.writestr(name, content)
        return path

    return write_copy


def assert_models_equal(model, expected):
    assert (model.header, model.search_files) == (expected.header, expected.search_files)
    np.testing.assert_equal(model.arrays, expected.arrays)


def test_model_round_trips_to_identical_bytes(model_path, tmp_path):
    model = read_model_file(model_path)
    write_model_file(tmp_path / "first.vsr", model)
    reread_model = read_model_file(tmp_path / "first.vsr")
    write_model_file(tmp_path / "second.vsr", reread_model)
    assert_models_equal(reread_model, model)
    assert (tmp_path / "first.vsr").read_bytes() == (tmp_path / "second.vsr").read_bytes()


def test_pickled_array_is_rejected_without_running_it(write_modified_model, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "executed").touch, ()

    buffer = io.BytesIO()
    np.save(buffer, np.array([Payload()]), allow_pickle=True)
    for content in (buffer.getvalue(), pickle.dumps(Payload())):
        with pytest.raises(InputError, match="not a vsr-htk model file"):
            Lipreader(write_modified_model({"frontend/x.npy": content}))
    assert not (tmp_path / "executed").exists()


def test_member_names_are_not_used_as_paths(release_directory, write_modified_model, tmp_path):
    members = {f"words/../../../..{tmp_path}/escaped": "x", f"{tmp_path}/escaped": "x"}
    lipreader = Lipreader(write_modified_model(members))
    assert lipreader.transcribe(release_directory / "drawn1_001.mov").tokens
    assert not (tmp_path / "escaped").exists()


def test_archive_over_size_limit_is_rejected(model_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNCOMPRESSED_BYTES", 1000)
    with pytest.raises(InputError, match="exceeds the limit of 1,000"):
        read_model_file(model_path)


def test_later_format_is_rejected(write_modified_model):
    later_version = formats.FORMAT_VERSION + 1
    path = write_modified_model({"model.json": json.dumps({"format": later_version})})
    with pytest.raises(InputError, match=f"has format {later_version}.*upgrade"):
        read_model_file(path)


def test_unknown_header_key_is_rejected(write_modified_model, header_values):
    path = write_modified_model({"model.json": json.dumps(header_values | {"unknown_key": 1})})
    with pytest.raises(InputError, match="unknown_key"):
        read_model_file(path)


def test_header_is_migrated(model_path, monkeypatch):
    version = formats.FORMAT_VERSION
    monkeypatch.setattr(formats, "FORMAT_VERSION", version + 1)
    monkeypatch.setitem(
        formats.MIGRATIONS, ("model", version), lambda values: values | {"name": "migrated"}
    )
    assert read_model_file(model_path).header.name == "migrated"


@given(position_fraction=st.floats(0, 1), random_bytes=st.binary(min_size=1, max_size=8))
def test_corrupted_file_is_rejected_or_has_unchanged_search(
    model_path, tmp_path, position_fraction, random_bytes
):
    expected = read_model_file(model_path)
    content = model_path.read_bytes()
    path = tmp_path / "copy.vsr"
    path.write_bytes(content)
    assert_models_equal(read_model_file(path), expected)
    # The exponent favours the end of the file, where no checksum covers the central directory.
    offset = int(position_fraction**0.05 * (len(content) - 1))
    path.write_bytes(content[:offset] + random_bytes + content[offset + len(random_bytes) :])
    try:
        model = read_model_file(path)
    except InputError:
        return
    assert (model.header, model.search_files) == (expected.header, expected.search_files)
