"""Parquet and Arrow files: vectors, binary values and partitions, loaded and streamed."""

from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, ipc, parquet

from separability.checker.readers import file_data
from separability.checker.readers.formats import column_names
from separability.errors import InputError
from separability.evidence.digests import path_digest
from separability.evidence.reading import ReadSpec
from separability.points import streamed

VECTORS = [[0.5, 1], [2, -3], [4, 0.25], [6, 7], [8, 9]]
LABELS = ["a", "b", "a", "b", "b"]


def write_stream(table, path):
    with ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


WRITERS = {
    "parquet": lambda table, path: parquet.write_table(table, path, row_group_size=3),
    "feather": lambda table, path: feather.write_feather(table, path, chunksize=3),
    "stream": write_stream,
}


@pytest.fixture(params=["loaded", "streamed"])
def how(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(streamed, "STREAM_CELLS", 0)
        monkeypatch.setattr(streamed, "BLOCK_ENTRIES", 4)
    return request.param


@pytest.fixture(params=WRITERS)
def save(request, tmp_path, how):
    def write(**columns):
        WRITERS[request.param](pa.table(columns), tmp_path / "table")
        return tmp_path / "table"

    return write


@pytest.mark.parametrize(
    "vectors",
    [
        pa.array(VECTORS, pa.list_(pa.float32())),
        pa.array(VECTORS, pa.large_list(pa.float64())),
        pa.array(VECTORS, pa.list_(pa.float64(), 2)),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.array(VECTORS, np.float16)),
    ],
    ids=lambda array: str(array.type)[:16],
)
def test_a_column_of_vectors_is_that_many_features(read, content, save, how, vectors):
    table = read(path := save(label=LABELS, emb=vectors))
    assert content(table) == (VECTORS, LABELS)
    assert ("streamed" in table.notes) == (how == "streamed")
    assert column_names(str(path), table.record) == ["label", "emb"]


def test_vectors_stay_exact_beside_other_columns(read, content, save):
    big = [[2**62 + i, i] for i in range(5)]
    tenths = [[Decimal(i) / 10] for i in range(5)]
    table = read(save(big=big, x=range(5), tenths=tenths, label=LABELS))
    assert content(table)[0] == [[2**62 + i, i, i, F(i, 10)] for i in range(5)]


def test_a_null_in_a_vector_or_for_it_is_missing(read, content, save):
    path = save(emb=[None, [2, -3], [4, None], [6, float("nan")], [8, 9]], label=list("aabbb"))
    with pytest.raises(InputError, match=r"row 0 .* column 'emb' is missing"):
        read(path)
    assert content(read(path, missing="drop-rows")) == ([[2, -3], [8, 9]], ["a", "b"])
    path = save(emb=[None, [], [1, 2], [6, 1], [8, 9]], label=list("aabab"))
    with pytest.raises(InputError, match=r"row 1 .* has 0 values but other rows have 2"):
        read(path)


def test_other_lists_can_only_be_left_out(read, save):
    path = save(x=range(5), ids=[[1], [2], [3], [4], [5, 6]], tags=[["a"]] * 5, label=LABELS)
    with pytest.raises(InputError, match=r"row 4 .* 'ids' has 2 values .* --drop"):
        read(path, drop=["tags"])
    with pytest.raises(InputError, match=r"'tags' holds lists .* --drop"):
        read(path, drop=["ids"])
    assert read(path, drop=["ids", "tags"]).columns == ["x"]


def test_binary_values_stay_apart(read, save):
    values = [b"\x80", b"\x81", b"\t", b"0x80", b"text"]
    table = read(save(k=values, label=[b"\xfe", b"\xff", b"\xfe", b"\xff", b"\xff"]))
    assert table.columns == ["k=0x09", "k=0x30783830", "k=0x80", "k=0x81", "k=text"]
    assert table.classes == ("0xfe", "0xff")


def test_a_stored_index_is_no_feature_without_its_metadata(read, save):
    table = read(save(x=range(5), label=LABELS, __index_level_0__=[9, 2, 4, 1, 0]), label=-1)
    assert table.columns == ["x"]


def test_partitions_are_columns(read, content, tmp_path, how):
    frame = pd.DataFrame({"x": [1, 2, 3], "city": ["a/b c", "a/b c", None], "label": [0, 1, 1]})
    frame.to_parquet(folder := tmp_path / "parts", partition_cols=["label", "city"])
    table = read(folder)
    assert table.columns == ["x", "city=a/b c", "city=(missing)"]
    assert content(table) == ([[1, 1, 0], [3, 0, 1], [2, 1, 0]], ["0", "1", "1"])
    assert column_names(str(folder), table.record) == ["x", "label", "city"]
    assert read(folder, columns=["city"]).points.shape == (3, 2)
    before = table.digest()
    (folder / "label=1").rename(folder / "label=2")
    assert file_data(folder, table.record).digest() != before


def test_a_partition_that_the_files_hold_too_counts_once(read, content, tmp_path):
    for label in (0, 1):
        (part := tmp_path / f"label={label}").mkdir()
        parquet.write_table(pa.table({"x": [label + 5], "label": [label]}), part / "0.parquet")
    assert content(read(tmp_path)) == ([[5], [6]], ["0", "1"])
    first_rules = file_data(tmp_path, ReadSpec("parquet", 2, label=1))
    assert first_rules.digest() == path_digest(str(tmp_path), 1) != path_digest(str(tmp_path))


def test_a_folder_of_files_without_a_suffix(read, content, tmp_path):
    for label in "ab":
        (tmp_path / f"label={label}").mkdir()
        parquet.write_table(pa.table({"x": [1, 2]}), tmp_path / f"label={label}" / "000000_0")
    assert content(table := read(tmp_path))[1] == [*"aabb"]
    assert not table.warnings
    for label in "ab":
        parquet.write_table(pa.table({"x": [3]}), tmp_path / f"label={label}" / "0.parquet")
    assert "2 Parquet files left out" in read(tmp_path).warnings[0]


def test_the_stored_index_of_an_arrow_table_in_memory(take):
    frame = pd.DataFrame({"x": [1, 5, 2, 4, 3]}, index=[9, 3, 7, 4, 0])
    bare = pa.table(frame).replace_schema_metadata(None)
    for table in (bare, pa.table(frame.rename_axis("key"))):
        assert take(table, LABELS).columns == ["x"]


def test_the_remedy_for_the_vectors_of_spark(read):
    cells = [{"type": 1, "size": 2, "indices": [0, 1], "values": row} for row in VECTORS]
    with pytest.raises(InputError, match="vector_to_array"):
        read(pd.DataFrame({"features": cells, "label": LABELS}).to_parquet())
