"""A folder of Parquet parts reads as one file."""

import pytest

import kmeans_sql
from kmeans_sql.errors import InputError


@pytest.fixture
def parts(duck, tmp_path):
    def save(queries):
        for name, query in queries.items():
            path = tmp_path / "parts" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            duck.sql(query).to_parquet(str(path))
        return tmp_path / "parts"

    return save


def test_parts_are_read_in_order_and_with_the_widest_type(read, parts):
    folder = parts(
        {
            "part-10.parquet": "SELECT 2.5::DOUBLE AS x",
            "part-2.parquet": "SELECT 1 AS x",
            "_temporary/part-3.parquet": "SELECT 9 AS x",
        }
    )
    assert read.file(folder) == [(1,), (2.5,)]


def test_a_partition_is_a_column(read, parts):
    folder = parts({f"year={year}/0.parquet": "SELECT 1 AS x" for year in (2023, 2024)})
    assert read.file(folder) == [(1, 2023), (1, 2024)]


@pytest.mark.parametrize("option", [{"no_header": True}, {"null": "?"}, {"date_format": "%Y"}])
def test_a_reading_option_is_refused(read, parts, option):
    with pytest.raises(InputError, match="does not apply to Parquet"):
        read.file(parts({"0.parquet": "SELECT 1"}), **option)


def test_a_folder_that_is_not_just_parts_is_refused(read, parts, tmp_path):
    with pytest.raises(InputError, match="no Parquet file"):
        read.file(tmp_path)
    with pytest.raises(InputError, match="Delta"):
        read.file(parts({"0.parquet": "SELECT 1", "_delta_log/0.parquet": "SELECT 1"}))


def test_an_export_stays_out_of_the_folder(parts):
    folder = parts({"0.parquet": "SELECT 1 AS x"})
    with kmeans_sql.connect(":memory:") as db:
        assert db.run(file=folder, cols="x", k=1).rows == 1
        with pytest.raises(InputError, match="is the input folder"):
            db.run(file=folder, cols="x", k=1, export=folder / "0.parquet")
