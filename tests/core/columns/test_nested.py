"""Dotted paths and derived columns with no JVM."""

import pyarrow as pa
import pytest

import spark_nb
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import learn

TEXTS, LABELS = ["cheap prize", "win prize", "team lunch", "lunch notes"], ["spam", "spam", "ham", "ham"]
ROWS = [{"payload": {"Subject": "prize", "body": "lunch"}}, {"payload": None}, {"payload": {"body": "lunch"}}]
MAPS = pa.array([[("subject", "prize")], None, []], pa.map_(pa.string(), pa.string()))


def load(folder, column, **settings):
    state = learn({column: TEXTS, "label": LABELS}, text=[column], **settings)
    Store(LocalFiles(), str(folder / "m")).add(state, "train")
    return spark_nb.load(folder / "m")


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        pa.Table.from_pylist(ROWS),
        pa.Table.from_pylist(ROWS).to_pandas(),
        pa.table({"payload": MAPS}),
        pa.table({"payload": MAPS}).to_pandas(),
        [{"payload.subject": text, "payload": {"subject": "lunch"}} for text in ("prize", None, None)],
    ],
    ids=["dicts", "structs", "pandas", "maps", "pandas maps", "top-level"],
)
def test_a_path_is_followed_in_every_form_of_rows(tmp_path, rows):
    assert load(tmp_path, "payload.subject").predict_proba(rows)[:, 1] == pytest.approx([0.75, 0.5, 0.5])


def test_a_path_below_a_plain_value_is_refused(tmp_path):
    with pytest.raises(spark_nb.InputError, match="not a struct or a map"):
        load(tmp_path, "payload.subject").predict([{"payload": '{"subject": "prize"}'}])


def test_the_caller_supplies_a_derived_value(tmp_path):
    model = load(tmp_path, "words", derive=["words=lower(subject)"])
    with pytest.raises(spark_nb.InputError, match=r"derived as lower\(subject\).* supply"):
        model.predict([{"subject": "prize"}])
    assert model.predict_proba([{"words": "prize"}])[0, 1] == pytest.approx(0.75)
