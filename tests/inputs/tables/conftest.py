import pytest

from lmscli.inputs.files import File
from lmscli.inputs.tables import open_table
from tests.inputs.tables.stating import stated


@pytest.fixture
def table_of(tmp_path):
    """Opens a table that holds the given text or bytes."""

    def opened(content, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(File(path, "d.csv"), stated(**options))

    return opened


@pytest.fixture
def as_large(monkeypatch):
    """Makes every table large, with a head of a few lines and blocks of the given size. Polars reads it, by default."""

    def shrink(block_bytes=64, head_lines=500, numpy_bytes=0):
        monkeypatch.setattr("lmscli.inputs.tables.sums.streaming._NUMPY_BYTES", numpy_bytes)
        monkeypatch.setattr("lmscli.inputs.tables.layout.body.SMALL_BYTES", -1)
        monkeypatch.setattr("lmscli.inputs.tables.layout.body.HEAD_LINES", head_lines)
        monkeypatch.setattr("lmscli.inputs.tables.sums.streaming._BLOCK_BYTES", block_bytes)

    return shrink
