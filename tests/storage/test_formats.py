import json

import pytest

from vsr_htk.storage import formats
from vsr_htk.storage.formats import FORMAT_VERSION, Document, read_document
from vsr_htk.utils.errors import InputError


class ExampleDocument(Document):
    name: str
    notes: tuple[str, ...] = ()


@pytest.fixture
def read_example(tmp_path):
    """Write a value as JSON, and read it back as an ExampleDocument of kind `results`."""

    def write_and_read(value):
        (tmp_path / "example.json").write_text(json.dumps(value))
        return read_document(tmp_path / "example.json", "results", ExampleDocument)

    return write_and_read


def test_missing_keys_get_defaults_and_unknown_keys_are_ignored(read_example):
    document = read_example({"format": FORMAT_VERSION, "name": "a", "added_later": 1})
    assert document == ExampleDocument(name="a")


def test_later_format_is_rejected_with_both_versions(read_example):
    expected = (
        rf"example\.json.* has format {FORMAT_VERSION + 1}, "
        rf".* up to format {FORMAT_VERSION}; upgrade"
    )
    with pytest.raises(InputError, match=expected):
        read_example({"format": FORMAT_VERSION + 1})


@pytest.mark.parametrize("value", [[], {}, *({"format": item} for item in (0, "1", 1.0, True))])
def test_document_without_valid_format_is_rejected(read_example, value):
    with pytest.raises(InputError, match="is not a vsr-htk results file"):
        read_example(value)


def test_invalid_value_is_reported_with_its_key_path(read_example):
    with pytest.raises(InputError, match=r"is damaged.* notes\.1 "):
        read_example({"format": FORMAT_VERSION, "name": "a", "notes": ["b", 2]})


@pytest.mark.parametrize(
    ("stored_version", "expected_name"), [(1, "a+1+3"), (2, "a+3"), (3, "a+3"), (4, "a")]
)
def test_migrations_of_its_kind_apply_in_order_from_stored_version(
    read_example, monkeypatch, stored_version, expected_name
):
    def build_migration(suffix):
        return lambda values: values | {"name": values["name"] + suffix}

    migrations = {
        ("results", 3): build_migration("+3"),
        ("plan", 2): build_migration("+2"),
        ("results", 1): build_migration("+1"),
    }
    monkeypatch.setattr(formats, "FORMAT_VERSION", 4)
    monkeypatch.setattr(formats, "MIGRATIONS", migrations)
    document = read_example({"format": stored_version, "name": "a"})
    assert (document.format, document.name) == (4, expected_name)
