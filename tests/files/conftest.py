import duckdb
import pytest

from kmeans_sql.files.read import read_file
from kmeans_sql.options import FileOptions


class Reader:
    """Reads a file into a fresh table, and keeps what `read_file` said about it."""

    def __init__(self, connection, folder):
        self.connection = connection
        self.folder = folder

    def table(self, path, numeric=(), dates=(), **options):
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.contents = read_file(
            self.connection, path, "t", FileOptions.take(options), numeric=numeric, dates=dates
        )

    def file(self, path, **options):
        self.table(path, **options)
        return self.connection.execute("SELECT * FROM t").fetchall()

    def csv(self, content, **options):
        path = self.folder / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.file(path, **options)

    @property
    def names(self):
        return list(self.contents.columns)

    @property
    def types(self):
        return list(self.contents.columns.values())


@pytest.fixture
def duck():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def read(duck, tmp_path):
    return Reader(duck, tmp_path)
