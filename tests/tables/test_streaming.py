"""Data that is read again for each pass, here in blocks of a few rows."""

import os
import pickle
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from separability.errors import InputError
from separability.points import streamed
from separability.tables.options import ReadOptions
from separability.tables.pipeline import from_arrays, read_file

X = np.random.default_rng(0).normal(size=(60, 3))
y = np.arange(60) % 3


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(streamed, "STREAM_CELLS", 0)
    monkeypatch.setattr(streamed, "BLOCK_ENTRIES", 24)


def scanned(points):
    """All rows through one pass, whose blocks must say where they start."""
    blocks = list(points.scan(lambda start, block: (start, np.array(block))))
    assert [start for start, _ in blocks[1:]] == [start + len(b) for start, b in blocks[:-1]]
    return np.vstack([block for _, block in blocks]).tolist()


def assert_streams(table, values):
    rows = np.array([41, 3, 59, 3, 20])
    assert scanned(table.points) == values.tolist()
    assert table.points.floats(rows).tolist() == values[rows].tolist()
    assert scanned(table.split(2, 0).points) == values[y != 1].tolist()


def save_folder(folder):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for part, rows in zip((2, 10, 11), (slice(25), slice(25, 25), slice(25, 60)), strict=True):
        table = pa.table({"a": X[rows, 0], "b": X[rows, 1], "label": y[rows], "c": X[rows, 2]})
        parquet.write_table(table, folder / f"part.{part}.parquet", row_group_size=20)
    return folder


@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(read, tmp_path, order):
    np.save(tmp_path / "x.npy", np.asarray(np.column_stack([X, y]), order=order))
    table = read(tmp_path / "x.npy")
    assert "streamed" in table.notes
    assert_streams(pickle.loads(pickle.dumps(table)), X)


def test_integers_past_doubles(read, content, tmp_path):
    values = 2**60 + np.arange(120).reshape(60, 2)
    np.save(tmp_path / "x.npy", values)
    np.save(tmp_path / "y.npy", y)
    assert content(read(tmp_path / "x.npy", labels=tmp_path / "y.npy"))[0] == values.tolist()


def test_a_folder_of_parquet_files(read, tmp_path):
    assert_streams(read(save_folder(tmp_path / "parts")), X)
    parquet.write_table(pa.table({"z": [1]}), tmp_path / "parts" / "z.parquet")
    with pytest.raises(InputError, match=r"z\.parquet has other columns"):
        read(tmp_path / "parts")


def test_streamed_and_loaded_parquet_agree(read, content, tmp_path, monkeypatch):
    columns = {
        "x": np.where(np.arange(60) == 33, np.nan, X[:, 0]),
        "big": [None if i == 50 else 2**60 + i for i in range(60)],
        "price": [Decimal(i) / 10 for i in range(60)],
        "typed": [f"{i}.1" for i in range(60)],
        "city": ["Bern" if i == 33 else ["Oslo", "Rome", None][i // 20] for i in range(60)],
        "label": ["ab"[i % 2] for i in range(60)],
    }
    parquet.write_table(pa.table(columns), path := tmp_path / "a.parquet", row_group_size=25)
    with pytest.raises(InputError, match=r"row 33 .* column 'x' is missing"):
        read(path)
    table = read(path, missing="drop-rows")
    monkeypatch.setattr(streamed, "STREAM_CELLS", 10**6)
    loaded = read(path, missing="drop-rows")
    assert ("streamed" in table.notes, "streamed" in loaded.notes) == (True, False)
    assert (content(table), table.record) == (content(loaded), loaded.record)
    assert scanned(table.points) == scanned(loaded.points)


def test_scattered_rows_cost_one_pass_and_are_remembered(tmp_path, monkeypatch):
    points = read_file(save_folder(tmp_path / "parts")).points
    opened, content = [], points.pieces.content
    monkeypatch.setattr(points.pieces, "content", lambda i: opened.append(i) or content(i))
    points.floats(np.array([59, 1, 2, 58]))
    points.exact(np.array([2, 59]))
    assert sorted(opened) == [0, 3]


def test_a_view_that_reads_in_order_opens_each_piece_once(tmp_path, monkeypatch):
    values = np.arange(12_000.0)
    table = pa.table({"x": values, "label": values > 7})
    parquet.write_table(table, tmp_path / "a.parquet", row_group_size=7000)
    monkeypatch.setattr(streamed, "BLOCK_ENTRIES", 3000)
    points = read_file(tmp_path / "a.parquet").points
    opened, content = [], points.pieces.content
    monkeypatch.setattr(points.pieces, "content", lambda i: opened.append(i) or content(i))
    parts = [points.floats(slice(start, start + 3000)) for start in range(0, 12_000, 3000)]
    assert (np.vstack(parts)[:, 0].tolist(), opened) == (values.tolist(), [0, 1])


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        yield cluster


def test_passes_run_on_a_cluster(read, take, cluster, tmp_path):
    import dask.array

    address = cluster.scheduler_address
    array = dask.array.from_array(X, chunks=(25, 2))
    for table in (
        read(save_folder(tmp_path / "parts"), scheduler=address),
        take(array, dask.array.from_array(y), scheduler=address),
    ):
        assert_streams(table, X)
        assert os.getpid() not in set(table.points.scan(lambda start, block: os.getpid()))
    with pytest.raises(InputError, match="row 40, column 1"):
        from_arrays(dask.array.where(array == X[40, 1], np.nan, array), y)


@pytest.mark.slow
def test_a_malformed_address(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="give an address such as"):
        read_file(save_folder(tmp_path / "parts"), ReadOptions(scheduler="127.0.0.1:port"))
