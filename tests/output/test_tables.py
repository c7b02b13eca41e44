"""Tables, CSV and the numbers in them."""

import csv
import io
import itertools

import numpy as np
import pytest

from dumpview.output.csv_out import csv_lines, csv_pages
from dumpview.output.quantities import duration, percent, short_number, short_numbers
from dumpview.output.tables import Column, print_table
from dumpview.output.terminal import Terminal


def table(columns, rows):
    terminal = Terminal(io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    print_table(terminal, columns, rows)
    return terminal.stream.buffer.getvalue().decode().splitlines()


@pytest.fixture(autouse=True)
def no_width(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)


def test_cells_are_aligned_and_harmless():
    columns = [Column("name"), Column("unused", optional=True), Column("n", right=True)]
    assert table(columns, [["a\nb", "", "1"], [("\x1b", "bold"), "", "100"]]) == [
        "name    n",
        "---------",
        "a\\nb    1",
        "\\x1b  100",
    ]


def test_a_narrow_window_drops_spare_columns_and_cuts_long_ones(monkeypatch):
    monkeypatch.setenv("COLUMNS", "14")
    columns = [Column("id"), Column("spare", spare=1), Column("text", least=8)]
    assert table(columns, [["1", "x", "abcdefghijklmnop"]]) == ["id  text", "-" * 14, "1   abcdefg..."]


def test_wide_characters_line_up_and_are_cut_between_cells(monkeypatch):
    monkeypatch.setenv("COLUMNS", "12")
    terminal = Terminal(io.TextIOWrapper(io.BytesIO(), encoding="utf-8"))
    terminal.unicode = True
    rows = [["abc", "1"], ["输入", "22"], ["很长的算子名", "3"]]
    print_table(terminal, [Column("名", least=4), Column("次数", right=True)], rows)
    assert terminal.stream.buffer.getvalue().decode().splitlines() == [
        "名      次数",
        "────────────",
        "abc        1",
        "输入      22",
        "很长 …     3",
    ]


def test_a_long_table_is_printed_before_its_end_is_known():
    terminal = Terminal(io.TextIOWrapper(io.BytesIO(), encoding="ascii"))

    def rows():
        yield from ([str(number)] for number in range(1000))
        assert terminal.stream.buffer.getvalue().count(b"\n") > 500

    print_table(terminal, [Column("n")], rows())
    assert terminal.stream.buffer.getvalue().split()[2:] == [b"%d" % number for number in range(1000)]


def test_csv_quotes_only_what_needs_it():
    row = ["a,b", 'say "x"', "a\rb", "a\r\n", "a\0\\", None, -1, 1.0, True, "汉"]
    assert b"".join(csv_lines(["h", "i"], [row])).decode() == (
        'h,i\n"a,b","say ""x""","a\rb","a\r\n",a\0\\,,-1,1.0,True,汉\n'
    )


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", '=A("x",1)'])
def test_csv_text_is_no_formula(text):
    written = b"".join(csv_lines([text], [[text]])).decode()
    assert list(csv.reader(io.StringIO(written, newline=""))) == [[f"'{text}"], [f"'{text}"]]


def test_a_column_of_floats_has_pythons_digits():
    floats = [0.0, -0.0, 1e-4, 9.9e-5, 0.1, 1 / 3, 1e15, 1e16, 1e300, float("nan"), -float("inf")]
    assert b"".join(csv_pages(["x"], [[floats]])).decode().split() == ["x", *map(repr, floats)]


def test_csv_streams():
    assert next(csv_lines(["n"], ([number] for number in itertools.count()))).startswith(b"n\n0\n1\n")


def test_numbers_for_tables():
    assert list(map(short_number, [None, 1234567, 3.14159, 12345.6, 2e6])) == [
        "-",
        "1234567",
        "3.142",
        "12346",
        "2e+06",
    ]
    column = np.array([3.14159, 9999.4, 9999.6, -12345.6, 999999.6, np.nan, -np.inf])
    assert short_numbers(column) == ["3.142", "9999", "10000", "-12346", "1e+06", "nan", "-inf"]
    assert list(map(percent, [0, 1e-5, 0.5, 0.9999, 1])) == ["0%", "<0.01%", "50%", ">99.9%", "100%"]
    assert list(map(duration, [None, 999, 1500, -2e6])) == ["-", "999 us", "1.5 ms", "-2 s"]
