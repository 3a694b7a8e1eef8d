import pyarrow.parquet as pq
import pytest

from spark_nb.store.files import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import TICKET_SETTINGS, TICKETS, learn


@pytest.fixture
def model(tmp_path):
    """A stored model of the sample tickets."""
    Store(LocalFiles(), str(tmp_path / "model")).add(learn(pq.read_table(TICKETS), **TICKET_SETTINGS), "train")
    return tmp_path / "model"
