"""Nested and derived columns on Spark."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from spark_nb import InputError, learn_into, load
from spark_nb.core.derived.functions import ALLOWED
from spark_nb.core.spec import Spec
from spark_nb.ml import NaiveBayes
from spark_nb.spark.compat import is_connect
from spark_nb.spark.row_sample import collect_sample
from spark_nb.spark.schema import InputColumns

ZONE = "spark.sql.session.timeZone"
FOUR = [("cheap prize", "spam"), ("win prize", "spam"), ("team lunch", "ham"), ("lunch notes", "ham")]


def values(frame, *names, **settings):
    inputs = InputColumns.of(frame, Spec(categorical=names, **settings))
    return [tuple(row) for row in inputs.select(frame).collect()]


@pytest.fixture
def nested(spark):
    rows = [((text, "x" * 9, (label,)), {"os": "ios", "it's.odd": "yes"}, {7: "seven"}) for text, label in FOUR]
    schema = "payload struct<subject:string,body:string,meta:struct<team:string>>, attrs map<string,string>, "
    return spark.createDataFrame(rows, schema + "codes map<int,string>")


@pytest.fixture
def los_angeles(spark):
    before = spark.conf.get(ZONE)
    spark.conf.set(ZONE, "America/Los_Angeles")
    # 02:30 on that day is no time on the clocks of Los Angeles.
    yield spark.sql(
        "SELECT timestamp'2026-03-08 02:30:00Z' AS sent, '2026-03-08T02:30:00Z' AS iso, 1772937000 AS epoch"
    )
    spark.conf.set(ZONE, before)


def test_a_path_reaches_struct_fields_and_map_keys(nested):
    names = ["Payload.SUBJECT", "payload.meta.team", "attrs.os", "attrs.it's.odd", "attrs.absent", "codes.7"]
    assert values(nested, *names)[0] == ("cheap prize", "spam", "ios", "yes", None, "seven")
    assert values(nested.withColumn("payload.subject", F.lit("top")), "payload.subject")[0] == ("top",)
    for name, message in [("payload.subjct", "did you mean 'subject'"), ("payload.body.x", "not a struct or a map")]:
        with pytest.raises(InputError, match=message):
            values(nested, name)


def test_only_the_named_field_is_read_from_parquet(spark, nested, tmp_path, capsys):
    nested.write.parquet(str(tmp_path / "rows"))
    frame = spark.read.parquet(str(tmp_path / "rows"))
    model = NaiveBayes(textCols=["payload.subject"], labelCol="payload.meta.team").fit(frame)
    request = spark.createDataFrame([(("prize",),)], "payload struct<subject:string>")
    assert model.transform(request).first()["probability"][1] == pytest.approx(0.75)
    model.transform(frame).select("prediction").explain()
    assert "ReadSchema: struct<payload:struct<subject:string>>" in capsys.readouterr().out


@pytest.mark.parametrize("settings", [{"textCols": ["p.a"]}, {"textCols": ["a"], "derivedCols": ["a=upper(p.a)"]}])
@pytest.mark.parametrize("others", [[], ["x"], ["x", "y", "z"]])
def test_other_columns_do_not_make_the_whole_struct_be_read(spark, tmp_path, capsys, settings, others):
    cells = "id % 2 AS label", "named_struct('a', string(id % 2), 'b', id) AS p", "id AS x", "id AS y", "id AS z"
    spark.range(8).selectExpr(*cells).write.parquet(path := str(tmp_path / "rows"))
    frame = spark.read.parquet(path)
    scored = NaiveBayes(categoricalCols=others, **settings).fit(frame).transform(frame)
    assert scored.columns == [*frame.columns, "predictedLabel", "prediction", "probability", "rawPrediction"]
    assert scored.where("prediction = label").count() == 8
    scored.select("prediction").explain()
    assert "ReadSchema: struct<p:struct<a:string>" + ("," if others else ">") in capsys.readouterr().out


def test_the_sample_for_suggest_has_the_fields_of_structs(nested):
    table, label = collect_sample(nested, "payload.meta.TEAM")
    assert label == "payload.meta.team"
    assert sorted(table["payload.subject"].to_pylist()) == sorted(text for text, _ in FOUR)


def test_derived_columns_are_computed_in_utc(los_angeles):
    derive = ["hour=hour(sent)", "night=hour < 6", "day=dayofmonth(sent)"]
    assert values(los_angeles, "hour", "night", "day", derive=derive) == [(2, True, 8)]
    assert los_angeles.selectExpr("hour(sent)").first()[0] == 18


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("hour(iso)", 2),
        ("hour(from_unixtime(epoch)) + hour(timestamp_seconds(epoch))", 4),
        ("date_format(sent, 'EEE HH:mm')", "Sun 02:30"),
        ("cast(sent AS date)", dt.date(2026, 3, 8)),
        ("extract(hour FROM from_utc_timestamp(sent, 'Asia/Tokyo'))", 11),
        ("transform(array(sent), x -> to_date(x))[0]", dt.date(2026, 3, 8)),
    ],
)
def test_no_expression_follows_the_sessions_time_zone(spark, los_angeles, sql, expected):
    if is_connect(spark):
        with pytest.raises(InputError, match="timeZone=UTC"):
            values(los_angeles, "x", derive=[f"x={sql}"])
        spark.conf.set(ZONE, "UTC")
    assert values(los_angeles, "x", derive=[f"x={sql}"]) == [(expected,)]


def test_a_model_repeats_its_derived_columns(spark, nested):
    derived = ["words=concat_ws(' ', payload.subject, attrs.absent)", "spam=payload.meta.team = 'spam'"]
    model = NaiveBayes(textCols=["words"], labelCol="spam", derivedCols=derived).fit(nested)
    request = nested.limit(1).withColumn("payload", F.struct(F.lit("prize").alias("subject")))
    supplied = spark.createDataFrame([("prize",)], "words string")
    for frame in (request, request.withColumn("words", F.lit("lunch")), supplied):
        assert model.transform(frame).first()["probability"][1] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("sql", "message"),
    [("lower(paylod.subject)", "did you mean 'payload'"), ("lower(attrs)", "cannot derive"), ("user", "no column")],
)
def test_an_expression_that_does_not_fit_the_input_is_refused(nested, sql, message):
    with pytest.raises(InputError, match=message):
        values(nested, "x", derive=[f"x={sql}"])


@pytest.mark.classic
def test_a_udf_cannot_stand_in_for_a_built_in_function(spark):
    session = spark.newSession()
    session.udf.register("soundex", lambda text: "mine")
    assert values(session.sql("SELECT 'Miller' AS name"), "x", derive=["x=soundex(name)"]) == [("M460",)]


def test_the_allowed_functions_are_built_in(spark):
    known = {row[0] for row in spark.sql("SHOW SYSTEM FUNCTIONS").collect()}
    syntax = {"try_cast", "timestampadd", "timestampdiff"}
    assert len(ALLOWED - known - syntax) <= (15 if spark.version.startswith("3.") else 0), ALLOWED - known


def test_a_decimal_label_is_a_bigint(spark):
    frame = spark.createDataFrame([("a", Decimal(1))], "text string, label decimal(38,0)")
    assert InputColumns.of(frame, Spec(text=["text"]), "label").label_type == "bigint"


def test_every_command_repeats_nested_and_derived_columns(nb, spark, tmp_path):
    start = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
    times = [start + dt.timedelta(hours=hour) for hour in range(72)]
    rows = [
        {"sent": time, "ticket": {"id": n, "night": time.hour < 6, "subject": "hello"}} for n, time in enumerate(times)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    paths = ["--input", tmp_path / "in.parquet", "--model", tmp_path / "m"]
    columns = ["--label", "ticket.night", "--text", "ticket.subject", "--categorical", "hour", "--fold-col", "day"]
    derive = ["--derive", "hour=hour(sent)", "day=to_date(sent)", "--batch-col", "day", "--smoothing", "0.01"]
    nb.ok("train", *paths, *columns, *derive, "--calibrate", "--where", "ticket.id < 48")
    before = spark.conf.get(ZONE)
    spark.conf.set(ZONE, "Asia/Tokyo")
    try:
        assert nb.ok("update", *paths, "--batch-col", "day")["batches_added"] == ["2026-01-03"]
        assert nb.ok("evaluate", *paths)["accuracy"] == 1
        nb.ok("score", *paths, "--output", tmp_path / "out", "--keep", "ticket.id", "hour")
    finally:
        spark.conf.set(ZONE, before)
    found = pq.read_table(tmp_path / "out").sort_by("hour").to_pylist()
    assert all(row["hour"] == row["ticket.id"] % 24 for row in found)
    assert [row["predicted_label"] for row in found] == [True] * 18 + [False] * 54


@pytest.mark.classic
def test_a_stream_learns_nested_and_derived_columns(spark, nested, tmp_path):
    nested.coalesce(1).write.parquet(str(tmp_path / "in"))
    estimator = NaiveBayes(labelCol="payload.meta.team", textCols=["words"], derivedCols={"words": "payload.subject"})
    writer = spark.readStream.schema(nested.schema).parquet(str(tmp_path / "in")).writeStream
    writer = writer.foreachBatch(learn_into(tmp_path / "m", estimator)).trigger(availableNow=True)
    writer.option("checkpointLocation", str(tmp_path / "checkpoint")).start().awaitTermination()
    assert load(tmp_path / "m").predict_proba([{"words": "prize"}])[0, 1] == pytest.approx(0.75)
