"""What a derived column may be. No JVM is needed to tell."""

import pytest

from spark_nb import InputError
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.derived import check_used, parse_definitions
from spark_nb.core.spec import Spec


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("hour(created_at)", "created_at"),
        ("extract(x FROM sent + INTERVAL 1 DAY)", "sent"),
        ("CASE WHEN a IN (1, 2) AND NOT (b IS NULL) THEN 'select' ELSE `c d`.e END", "a,b,c d.e"),
        ("cast(a AS decimal(10, 2)) * b::double - 1.5e-3", "a,b"),
        ("size(filter(items, x -> x.price > limit))", "items,limit"),
        ("attrs['reflect(x); -- \\' /*'] || user.from", "attrs,user.from"),
        ("contains(body, 'now') OR body LIKE ANY ('a%') OR body LIKE 'today'", "body"),
        ("datediff(sent, date'2026-01-01') IS DISTINCT FROM trim(BOTH '0' FROM code)", "sent,code"),
        (r"regexp_extract(url, r'(\w+)\.com', 1)", "url"),
    ],
)
def test_an_expression_over_one_row_is_accepted(sql, columns):
    assert ",".join(map(".".join, parse_definitions((f"x={sql}",))["x"].references)) == columns


@pytest.mark.parametrize(
    "sql",
    [
        "(SELECT max(a) FROM t)", "a IN (FROM t)", "a IN (TABLE t)", "exists(VALUES 1)", "(map(1) USING 'cat')",
        "reflect('java.lang.Math', 'abs', a)", "JAVA_METHOD ('a', 'b')", "try_reflect('a', 'b')", "`reflect`('a', 'b')",
        "my_udf(a)", "db.lower(a)", "identifier('reflect')('a')", "xpath_string(a, 'b')", '"reflect"(a)',
        "rand()", "uuid()", "now()", "current_date", "`current_timestamp`", "unix_timestamp( )", "input_file_name()",
        "datediff('today', a)", "cast('now' AS timestamp)", "_metadata.file_name", "monotonically_increasing_id()",
        "sum(a)", "any(a)", "explode(a)", "lower(a) OVER ()", "hash(*)", "a.*",
        "'${env:HOME}'", "a; b", "a -- b", "lower/**/(a)", "a), (b", "'open", r"r'\' || my_udf(a) || ''",
    ],
)  # fmt: skip
def test_anything_else_is_refused(sql):
    with pytest.raises(InputError, match="deterministic expression"):
        Spec(categorical=["x"], derive=[f"x={sql}"])


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (("a=log(a)",), "uses 'a' before"),
        (("a=b + 1", "b=c"), "uses 'b' before"),
        (("a=b", "A=c"), "twice"),
        (("x0=a", *(f"x{n + 1}=x{n} + x{n}" for n in range(40))), "shorten it"),
    ],
)
def test_definitions_that_cannot_be_written_out_are_refused(items, message):
    with pytest.raises(InputError, match=message):
        parse_definitions(items)


def test_a_definition_may_build_on_an_earlier_one_but_must_be_used():
    items = ("hour=hour(sent)", "night=hour < 6 OR HOUR > 22")
    assert parse_definitions(items)["night"].sql == "(hour(sent)) < 6 OR (hour(sent)) > 22"
    assert list(source_roles(Spec(categorical=["night"], derive=items))) == ["hour", "night", "sent"]
    check_used(items, ["night"])
    with pytest.raises(InputError, match="'night', which nothing uses"):
        check_used(items, ["hour"])
