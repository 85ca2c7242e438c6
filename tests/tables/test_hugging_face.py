"""Made-up tables as `datasets` 5.2 saves them. Their classes are 0 = "pos" and 1 = "neg"."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import separability as sep
from separability.errors import InputError, InvalidCertificate
from separability.points import streamed

FOLDER = Path(__file__).parent / "hugging_face"
SHARDS = FOLDER / "shards"


@pytest.mark.parametrize("stream_cells", [1, 1 << 24])
def test_a_saved_folder_is_read_whole_with_its_names(read, monkeypatch, stream_cells):
    monkeypatch.setattr(streamed, "STREAM_CELLS", stream_cells)
    table = read(SHARDS)
    assert table.columns == ["x", "colour=blue", "colour=green", "colour=red"]
    assert (table.classes, table.codes.tolist()) == (("pos", "neg"), [0, 0, 0, 0, 1, 1, 1, 0])
    assert table.record.version == 3
    assert not any("shard" in warning for warning in table.warnings)
    assert table.labels.find("neg") == table.labels.find(1) == 1


def test_one_shard_gets_a_warning(read):
    assert "one of 2 shards" in read(SHARDS / "data-00001-of-00002.arrow").warnings[0]


def test_minus_one_is_no_label(read):
    with pytest.raises(InputError, match=r"row 4 .*stores -1.*drop-rows"):
        read(FOLDER / "unlabelled.parquet")
    table = read(FOLDER / "unlabelled.parquet", missing="drop-rows")
    assert (table.classes, table.columns[-1]) == (("pos", "neg"), "colour=(missing)")


def saved(path, names, numbers):
    features = {"label": {"_type": "ClassLabel", "names": names}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    x = [k * k / 4 for k in range(len(numbers))]
    parquet.write_table(pa.table({"x": x, "label": numbers}, metadata=metadata), path)
    return path


@pytest.mark.parametrize(
    ("names", "classes"),
    [(["o", "O", "NA"], ("o", "O", "NA")), (["b", "b", "a"], ("0: b", "1: b", "2: a"))],
)
def test_names_are_taken_as_they_are(read, tmp_path, names, classes):
    path = saved(tmp_path / "t.parquet", names, [2, 2, 0, 0, 1, 1])
    assert read(path).classes == classes
    sep.check(sep.verify(path).certificate(), path)


@pytest.mark.parametrize(
    "names", [["z", "a", "m"], ["1", "2", "3"], ["2", "1", "0"], ["01", "2.0", "+3"]]
)
@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize(
    ("function", "options", "verdict", "rows"),
    [
        (sep.verify, {"positive": 1}, "inseparable", 6),
        (sep.verify, {"positive": 0.0, "negative": "+2"}, "separable", 4),
        (sep.verify, {"na_values": [2], "missing": "drop-rows"}, "separable", 4),
        (sep.diagnose, {"formula": "label ~ x", "positive": 1}, "none", 6),
        (sep.diagnose, {"formula": "label ~ x", "family": "ordinal"}, "complete", 6),
    ],
)
def test_a_number_means_the_class_that_is_stored_as_it(
    tmp_path, names, in_memory, function, options, verdict, rows
):
    data = saved(tmp_path / "t.parquet", names, [0, 0, 1, 1, 2, 2])
    data = parquet.read_table(data) if in_memory else data
    result = function(data, **options, **{} if "formula" in options else {"label": "label"})
    assert repr(result).split()[1] == f"{verdict}:"
    assert result.rows == rows
    sep.check(result.certificate(), data)


@pytest.mark.parametrize(
    ("names", "code", "classes"),
    [
        (["$1", "$2", "$3"], 2, ("$1", "$2")),
        (["$1", "$2", "$3"], "$2", ("$1", "$3")),
        (["0%", "200%", "50%"], 2, ("0%", "200%")),
        (["0%", "200%", "50%"], "200%", ("0%", "50%")),
        (["10", "20", "Other"], 20.0, ("10", "Other")),
        (["10", "20", "Other"], "other", ("10", "20")),
        (["10", "10.0", "x"], 1, ("0: 10", "2: x")),
    ],
)
def test_a_missing_code_matches_one_class(read, tmp_path, names, code, classes):
    path = saved(tmp_path / "t.parquet", names, [0, 0, 1, 1, 2, 2])
    assert read(path, na_values=[code], missing="drop-rows").classes == classes


@pytest.mark.parametrize("options", [{}, {"formula": "label ~ x"}])
@pytest.mark.parametrize(("positive", "meant"), [("$2", "$2"), (2, "$3")])
def test_an_amount_is_a_name_and_no_class_number(tmp_path, options, positive, meant):
    path = saved(tmp_path / "t.parquet", ["$1", "$2", "$3"], [0, 0, 1, 1, 2, 2])
    assert sep.diagnose(path, positive=positive, **options).positive == meant


@pytest.mark.filterwarnings("ignore:column 'colour' looks like")
def test_a_table_in_memory_is_read_by_its_names():
    table = parquet.read_table(FOLDER / "unlabelled.parquet")
    result = sep.verify(table, "label", missing="drop-rows")
    assert (result.negative, result.positive) == ("pos", "neg")
    sep.check(result.certificate(), table, "label")
    with pytest.raises(InvalidCertificate, match="cannot be read"):
        sep.check(result.certificate(), table.replace_schema_metadata(), "label")


def test_a_number_without_a_name_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="number 2, but only 2 names"):
        read(saved(tmp_path / "t.parquet", ["a", "b"], [0, 2]))


def test_a_certificate_covers_every_shard(tmp_path):
    folder = shutil.copytree(SHARDS, tmp_path / "copy")
    certificate = sep.diagnose(folder, formula="label ~ x + colour").certificate()
    sep.check(certificate, folder)
    shutil.copy(folder / "data-00000-of-00002.arrow", folder / "data-00001-of-00002.arrow")
    with pytest.raises(InvalidCertificate):
        sep.check(certificate, folder)


def test_a_folder_of_splits_is_refused_with_their_names(read, tmp_path):
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    with pytest.raises(InputError, match=r"each split \('train', 'test'"):
        read(tmp_path)
