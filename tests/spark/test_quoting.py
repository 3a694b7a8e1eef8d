"""A name stays a name, although Spark expands ${...} in SQL."""

import pytest
from numpy.testing import assert_allclose
from pyspark.sql import functions as F

from spark_nb import NaiveBayes
from spark_nb.app.io.catalog import table_name
from spark_nb.errors import InputError
from tests.helpers import probabilities

NAMES = ["${spark.sql.session.timeZone}", "${env:HOME} it's\\", "a`b", "c.d"]


@pytest.mark.parametrize("dtype", ["string", "int"])
def test_odd_names_of_columns_and_fields_give_the_usual_scores(spark, dtype):
    values = (F.pmod(F.hash("id", F.lit(i)), F.lit(3)).cast(dtype).alias(f"x{i}") for i in range(6))
    plain = spark.range(60).select("id", *values).withColumn("id", F.col("id") % 2).withColumnRenamed("id", "label")
    nested = plain.select(*plain.columns[:-1], F.struct(F.col("x5").alias(NAMES[0])))
    odd = nested.toDF("label", *NAMES, "x4", "${env:PATH}")
    found = NaiveBayes(categoricalCols=[*NAMES, "x4", f"${{env:PATH}}.{NAMES[0]}"]).fit(odd).transform(odd)
    wanted = NaiveBayes(categoricalCols=plain.columns[1:]).fit(plain).transform(plain)
    assert_allclose(probabilities(found), probabilities(wanted), rtol=1e-12)


@pytest.mark.parametrize("name", ["db.${env:HOME}", "db.`${env:HOME}`"])
def test_a_variable_in_the_name_of_a_table_is_refused(name):
    with pytest.raises(InputError, match="for a variable"):
        table_name(f"table:{name}")
    assert table_name("table:db.`a``b.c`") == "`db`.`a``b.c`"
