"""The CSV reader, with no JVM."""

import bz2
import csv
import gzip
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spark_nb import InputError
from spark_nb.app.io.formats import format_of
from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.app.io.formats.csv.parser import CsvFile

ROLES = {"text": "text", "x": "gaussian", "label": "label"}
CLEAN = 'text,x,label\n"a, ""b""\nc",1.5,007\né,,7\n'
ROWS = [('a, "b"\nc', 1.5, "007"), ("é", None, "7")]


def read(data, name="a.csv", roles=ROLES, **options):
    file = CsvFile(data.encode() if isinstance(data, str) else data, name, CsvOptions.of(options, "tsv" in name), roles)
    names = [*roles, *(name for name in file.names if name.casefold() not in roles)]
    return [
        row for batch in file.batches(names) for row in zip(*(c.to_pylist() for c in batch[: len(roles)]), strict=True)
    ]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("label\n", "label\r\n").replace("7\n", "7\r\n"),
        'TEXT ; X ; Label\n "a, ""b""\nc" ; 1.5 ; 007 \né;;7',
        '"text"|"x"|"label"\n"a, ""b""\nc"|1.5|007\né||7\n',
        'label\tx\ttext\n007\t1.5\t"a, ""b""\nc"\n7\t\té\n',
        "\n\n" + CLEAN.replace("007\n", "007\n\n,,\n  \n") + ",,\n",
        'Export of "January", by text\nsep=,\n' + CLEAN,
        CLEAN.replace("007\n", "007,,\ntext,x,label\n"),
        CLEAN.replace("007\n", '007\n\ufeff"Text", X ,LABEL\n'),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(data):
    assert read(data) == ROWS


def test_a_lone_cell_that_equals_its_header_is_a_row():
    assert read("text\na\ntext\n", roles={"text": "text"}) == [("a",), ("text",)]


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("A.CSV.BZ2", bz2.compress)])
def test_compressed_files(name, pack):
    assert (format_of(name), read(pack(CLEAN.encode()), name)) == ("csv", ROWS)
    with pytest.raises(InputError, match="cannot read"):
        read(pack(CLEAN.encode())[:-12], name)


@pytest.mark.parametrize(
    ("data", "message", "options", "row"),
    [
        ("text;x;label\na;1,5;b\n", "line 2 .* '1,5' .* decimal=,", {"decimal": ","}, ("a", 1.5, "b")),
        (
            'text,x,label\na,"1,250.50",b\n',
            "1250.5, pass --read-option thousands=,$",
            {"thousands": ","},
            ("a", 1250.5, "b"),
        ),
        (
            "text;x;label\na;1,250;b\n",
            "1.25, .*decimal=,; .* 1250, .*thousands=,",
            {"thousands": ","},
            ("a", 1250, "b"),
        ),
        (
            "text;x;label\na;1.250,5;b\n",
            r"decimal=, .*thousands=\.",
            {"decimal": ",", "thousands": "."},
            ("a", 1250.5, "b"),
        ),
        ("text;x;label\na;1\u00a0250.5;b\n", "thousands=space", {"thousands": "space"}, ("a", 1250.5, "b")),
        ("text,x,label\n\na,NA,b\n", "line 3 .* null-value=NA", {"null-value": "NA"}, ("a", None, "b")),
        ("text,x,label\na,1\n", "line 2 .* 2 cells .* ragged=fill", {"ragged": "fill"}, ("a", 1, None)),
        ('text,x,label\n"a,1,b\n', "line 2 .* quote=none", {"quote": "none"}, ('"a', 1, "b")),
        ('text,x,label\n"a\\"b",1,c\n', "line 2 .* escape=", {"escape": "\\"}, ('a"b', 1, "c")),
        (b"text,x,label\n\xa3,1,b\n", "line 2 .* encoding=windows-1252", {"encoding": "windows-1252"}, ("£", 1, "b")),
        ("text,x,label\né,1,b\n".encode("utf-16"), "line 1 .* encoding", {"encoding": "utf-16"}, ("é", 1, "b")),
        ("Title\na,1,b\n", "skip-rows=1 .* columns=", {"skip-rows": "1", "columns": "text,x,label"}, ("a", 1, "b")),
    ],
)
def test_a_fault_names_its_place_and_the_option_that_fixes_it(data, message, options, row):
    with pytest.raises(InputError, match=message):
        read(data)
    assert read(data, **options) == [row]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("text,x,label\na,1,5,b\n", {}, "4 cells .* decimal comma"),
        ("text;x;label\na;1.234,5;b\n", {"decimal": ","}, "thousands"),
        ("text,x,X,label\n", {}, "two columns named 'x'"),
        ("text;x;label\na;1,5;b\n", {"thousands": ","}, "'1,5' in the numeric"),
        (CLEAN, {"sep": ",", "delimiter": ";"}, "given twice"),
        ("txt,x,label\n", {}, "did you mean 'txt'"),
        (CLEAN, {"encodng": "x"}, "did you mean 'encoding'"),
        (CLEAN, {"encoding": "nope"}, "not valid"),
    ],
)
def test_other_refusals(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


@given(
    st.lists(st.tuples(*[st.text('a,;"\n é', min_size=1).map(lambda text: f"<{text}>")] * 2), max_size=5),
    st.sampled_from(",;\t|"),
)
def test_whatever_follows_rfc_4180_comes_back(rows, sep):
    csv.writer(text := io.StringIO(), delimiter=sep).writerows([("text", "label"), *rows])
    assert read(text.getvalue(), roles={"text": "text", "label": "label"}) == rows


@pytest.mark.parametrize(
    "header",
    ["text;Price, net;label", "text;a, b, c, d;label", 'text;"Price\r\nnet";label', '"text";"a\nb\n\nc;d";label'],
)
def test_the_header_is_a_record_and_its_names_give_the_separator(header):
    rows = read(f"{header}\ncheap, prize;1,5;spam\n", roles={"text": "text", "label": "label"}, ragged="fill")
    assert rows == [("cheap, prize", "spam")]


def test_without_a_header_the_rows_give_the_separator():
    rows = read("ham\tyes, please\nspam\twin\n", roles={"label": "label", "text": "text"}, columns="label,text")
    assert rows == [("ham", "yes, please"), ("spam", "win")]


def test_booleans_and_a_typeset_minus_are_numbers():
    assert read("x\nTrue\nFALSE\n−2\n", roles={"x": "gaussian"}) == [(1,), (0,), (-2,)]


@pytest.mark.parametrize(
    ("rows", "misleading"),
    [
        ('a,"1,250.50",b\n', "decimal=,"),
        ('a,"1,5",b\na,2.25,b\n', "--read-option"),
        ("a,$5,b\n", "null-value"),
        ("a,12%,b\n", "null-value"),
        ("two\nlines,1,b\n", "ragged"),
        ("a,1,b\nTotal: 1 row\n", "ragged"),
        ('"say \\"hi\\"",1,b\n', "quote=none"),
        ('"a, b" c,1,b\n', "quote=none"),
    ],
)
def test_an_option_that_would_misread_the_file_is_not_advised(rows, misleading):
    with pytest.raises(InputError) as refusal:
        read(f"text,x,label\n{rows}")
    assert misleading not in str(refusal.value)


def test_a_misspelt_header_is_not_taken_for_a_row():
    with pytest.raises(InputError, match=r"did you mean 'txt'\?$"):
        read("txt,x,label\na,1,b\n")


def as_spark_writes(cell):
    return '"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"' if set(cell) & set('",\n') else cell


@example([("so sad :\\", "open C:\\temp"), ("win prize", "a,b\\")])
@given(
    st.lists(st.tuples(*[st.text('a,"\n\\ ', min_size=1).filter(lambda text: text == text.strip())] * 2), max_size=5)
)
def test_a_backslash_escapes_only_inside_quotes(rows):
    data = "text,label\n" + "".join(",".join(map(as_spark_writes, row)) + "\n" for row in rows)
    assert read(data, roles={"text": "text", "label": "label"}, escape="\\") == rows
