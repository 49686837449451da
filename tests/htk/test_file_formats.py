import contextlib
import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from vsr_htk.htk.dictionary import Pronunciation, format_dictionary, read_dictionary
from vsr_htk.htk.labels import Label, format_mlf, read_mlf, read_mlf_by_stem
from vsr_htk.htk.parameters import read_parameters, write_parameters
from vsr_htk.htk.strings import make_symbol, quote_name, split_fields
from vsr_htk.lang.textgrid import derive_word_labels, format_textgrid
from vsr_htk.utils.errors import InputError

label_names = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1, max_size=8
)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2)), st.sampled_from([0.01, 0.04]))
def test_parameter_file_round_trip(tmp_path, vectors, period):
    write_parameters(tmp_path / "a.fea", vectors, period)
    parameters = read_parameters(tmp_path / "a.fea")
    np.testing.assert_array_equal(parameters.vectors, vectors)
    assert parameters.frame_period == period


@given(st.integers(0, 59), st.binary(max_size=4))
def test_corrupt_parameter_file_is_parsed_or_rejected(tmp_path, offset, replacement):
    write_parameters(tmp_path / "a.fea", np.ones((4, 3)), 0.01)
    content = (tmp_path / "a.fea").read_bytes()
    assert read_parameters(tmp_path / "a.fea").vectors.tolist() == [[1] * 3] * 4
    (tmp_path / "a.fea").write_bytes(content[:offset] + replacement + content[offset + 1 :])
    if offset >= 12 and len(replacement) == 1:  # Any bytes are valid after the 12-byte header.
        assert read_parameters(tmp_path / "a.fea").vectors.shape == (4, 3)
    with contextlib.suppress(InputError):
        assert read_parameters(tmp_path / "a.fea").vectors.ndim == 2


def test_read_parameters_decodes_hcopy_compression(tmp_path, htk_bin):
    vectors = np.random.default_rng(0).normal(size=(20, 5))
    write_parameters(tmp_path / "a.fea", vectors, 0.01)
    (tmp_path / "config").write_text("SAVECOMPRESSED = T\nSAVEWITHCRC = T\n")
    subprocess.run([htk_bin / "HCopy", "-C", "config", "a.fea", "b.fea"], cwd=tmp_path, check=True)
    np.testing.assert_allclose(read_parameters(tmp_path / "b.fea").vectors, vectors, atol=1e-3)


@given(st.lists(label_names, min_size=1, max_size=4))
def test_quoted_names_round_trip(texts):
    assert split_fields(" ".join(map(quote_name, texts))) == texts


@given(st.sets(st.text(max_size=300), max_size=8))
def test_symbols_are_short_unique_identifiers(texts):
    symbols = {make_symbol(text) for text in texts}
    assert len(symbols) == len(texts)
    assert all(re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) for name in symbols)


@given(st.lists(st.tuples(label_names, st.booleans()), max_size=5))
def test_mlf_round_trip(tmp_path, label_specs):
    labels = [Label(name, 10, 20) if has_times else Label(name) for name, has_times in label_specs]
    (tmp_path / "a.mlf").write_text(format_mlf({"one": labels, "two": []}))
    assert read_mlf_by_stem(tmp_path / "a.mlf") == {"one": labels, "two": []}


def test_read_mlf_accepts_bom_and_crlf(tmp_path):
    text = '\ufeff#!MLF!#\r\n\r\n"*/a.lab"\r\n0\t100  sil -1.5 hello\r\n.\r\n\r\n'
    (tmp_path / "a.mlf").write_bytes(text.encode())
    assert read_mlf(tmp_path / "a.mlf") == {"*/a.lab": [Label("sil", 0, 100, -1.5, "hello")]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"*/a.lab"\nx\n.\n', "first line"),
        ('#!MLF!#\n"*/a.lab"\nx\n', "truncated"),
        ('#!MLF!#\n"*/a.lab"\nx\n"*/b.lab"\ny\n.\n', "line 4: the previous entry"),
        ('#!MLF!#\n"*/a.lab"\n.\n"*/a.lab"\n.\n', "second entry"),
        ('#!MLF!#\n"*/a.lab"\n0.00 0.25 sil\n.\n', "line 3: .*100 ns"),
    ],
)
def test_invalid_mlf_is_rejected_with_cause(tmp_path, text, cause):
    (tmp_path / "a.mlf").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_mlf(tmp_path / "a.mlf")


@given(st.text("a1.\"'\\[] \n/*"))
def test_arbitrary_mlf_text_is_parsed_or_rejected(tmp_path, text):
    (tmp_path / "file").write_text(f'#!MLF!#\n"*/a.lab"\n{quote_name("a" + text)}\n.\n')
    assert read_mlf(tmp_path / "file") == {"*/a.lab": [Label("a" + text)]}
    (tmp_path / "file").write_text(f"#!MLF!#\n{text}")
    with contextlib.suppress(InputError):
        assert all(x.name for labels in read_mlf(tmp_path / "file").values() for x in labels)


@given(st.text("a1.\"'\\[] \n/*"))
def test_arbitrary_dictionary_text_is_parsed_or_rejected(tmp_path, text):
    (tmp_path / "file").write_text(f"{quote_name('a' + text)} [] sil\n")
    assert read_dictionary(tmp_path / "file") == [Pronunciation("a" + text, "", ("sil",))]
    (tmp_path / "file").write_text(text)
    with contextlib.suppress(InputError):
        assert all(entry.models for entry in read_dictionary(tmp_path / "file"))


def test_dictionary_is_sorted_by_word_with_stable_pronunciation_order(tmp_path):
    entries = [
        Pronunciation("to", "to", ("t", "uw")),
        Pronunciation("to", "to", ("t", "ah")),
        Pronunciation("SENT-END", "", ("sil",)),
    ]
    (tmp_path / "dictionary").write_text(format_dictionary(entries))
    assert read_dictionary(tmp_path / "dictionary") == [entries[2], *entries[:2]]


def test_textgrid_covers_duration_and_escapes_quotes():
    one_second = 10_000_000
    phones = [
        Label("sil", 0, one_second),
        Label("h", one_second, 2 * one_second, word='"hi"'),
        Label("ay", 2 * one_second, 3 * one_second),
        Label("sil", 3 * one_second, 4 * one_second),
    ]
    text = format_textgrid({"words": derive_word_labels(phones)}, duration=4.0)
    intervals = re.findall(r"xmin = (\S+)\s+xmax = (\S+)\s+text = (.*)", text)
    assert intervals == [("0.0", "1.0", '""'), ("1.0", "3.0", '"""hi"""'), ("3.0", "4.0", '""')]
