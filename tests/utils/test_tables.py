import csv
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsr_htk.utils.errors import InputError
from vsr_htk.utils.tables import Row, Table, find_table, read_rows, read_table, write_csv


@pytest.mark.parametrize(
    "content",
    [
        'id,text\na,"hello, world"\n',
        "\ufeffID;Text\r\n\r\na;hello, world\r\n;\r\n",
        "sep=;\nid;text\na;hello, world\n",
        "My corpus, January\n\nid\ttext\n a \thello, world",
        "id|text\ra|hello, world\r",
    ],
)
def test_table_formats_give_equal_records(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content.encode())
    (record,) = read_table(tmp_path / "t.csv", ["id", "text"])
    assert record.values == {"id": "a", "text": "hello, world"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id,words\na,b\n", "missing: text"),
        (b"id,text\na,hello, world\n", "line 2: has more cells"),
        (b"id,text,text\na,b,c\n", "appears twice"),
        (b'id,text\na,b\nc,"d\ne,f\n', "line 3: a cell opens a quote"),
        (b'id;text\na;b\nc;"d', "line 3: a cell opens a quote"),
        (b'id,text\na,"b\nc,d\ne,f"\ng,h\n', "line 2: a cell opens a quote"),
        (b'id,text\na,"b\n"c",d\n', "line 2: a cell opens a quote"),
        (b'"My corpus\nid,text\na,b\n', "line 1: a cell opens a quote"),
        pytest.param(b'id,text\na,"b\n' + b"c,d\n" * 40000, "line 2: a cell opens", id="long"),
        (b"a,b\nc,d\nid,text\nz,y\n", "line 1: this row is above the header on line 3"),
    ],
)
def test_ambiguous_table_is_rejected_with_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", ["id", "text"])


@given(st.lists(st.text('=+-@a,";é', min_size=1, max_size=6), min_size=1, max_size=5))
def test_write_csv_escapes_formulas_and_round_trips(tmp_path, texts):
    write_csv(tmp_path / "t.csv", [("text", "n"), *((text, -1) for text in texts)])
    assert [
        record.values["text"] for record in read_table(tmp_path / "t.csv", ["text", "n"])
    ] == texts
    cells = csv.reader((tmp_path / "t.csv").read_text(encoding="utf-8").splitlines())
    assert not any(text.startswith(tuple("=+-@")) for text, _ in cells)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('id,n,text\na,1,"hello,\nworld"\nb,2,c\n', "hello,\nworld"),
        ('id\ttext\na\the said, "hello\nb\tc\n', 'he said, "hello'),
    ],
)
def test_quote_that_hides_no_row_is_accepted(tmp_path, content, text):
    (tmp_path / "t.csv").write_text(content)
    records = read_table(tmp_path / "t.csv", ["id", "text"])
    assert [record.values["text"] for record in records] == [text, "c"]


@given(st.lists(st.lists(st.sampled_from(["a", '"a', 'a"', '"a"']), min_size=3, max_size=3)))
def test_stray_quotes_never_lose_a_row(tmp_path, rows):
    (tmp_path / "t.csv").write_text("x,y,z\n" + "".join(",".join(row) + "\n" for row in rows))
    with suppress(InputError):
        assert len(read_table(tmp_path / "t.csv", ["x", "y", "z"])) == len(rows)


@given(st.text('ab,;\t"\n\r\0 é'))
def test_arbitrary_text_gives_rows_or_input_error(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    with suppress(InputError):
        rows = read_rows(tmp_path / "t.csv")
        assert all(any(row.cells) for row in rows)
        assert sum(cell.count("a") for row in rows for cell in row.cells) == text.count("a")


def test_find_table_starts_at_first_row_with_every_heading():
    word, phones = re.compile("words?"), re.compile("phones")
    title, header, data = Row(1, ["words"]), Row(3, ["phones", "word"]), Row(4, ["ey"])
    rows = [title, header, data]
    assert find_table(rows, lambda row: row.has_headings(word, phones)) == Table(header, [data])
    assert find_table([title, data], lambda row: row.has_headings(word, phones)) is None
    assert header.find_columns(word) == [1]
    assert (data.get_cell(0), data.get_cell(1)) == ("ey", "")
