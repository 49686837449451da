import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import decode_text, read_text


@pytest.mark.parametrize(
    "text", ["é", "DÉJÀ  D EY2 JH AA1\n", "a b\n" * 60_000 + "don’t €5\n"], ids=len
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_read_text_decodes_each_supported_encoding(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_read_text_accepts_big_endian_utf16_and_carriage_returns(tmp_path):
    (tmp_path / "a.txt").write_bytes(codecs.BOM_UTF16_BE + "中\rж\r".encode("utf-16-be"))
    assert read_text(tmp_path / "a.txt") == "中\nж\n"


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")))
def test_valid_utf8_is_never_misread(tmp_path, text):
    assert decode_text(text.encode(), tmp_path) == text


@pytest.mark.parametrize("content", [b"a\x81\xff", b"PK\3\4\0\0", "ab".encode("utf-16")[:-1]])
def test_binary_content_is_rejected(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.txt: is not UTF-8, UTF-16 or Windows-1252 text"):
        read_text(tmp_path / "a.txt")
