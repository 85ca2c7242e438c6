import json
import pickle

import numpy as np
import pytest

from separability.checker.readers import ReadSpec, array_data, file_data
from separability.errors import in_shell
from separability.points import ExactRows, dense
from separability.questions.inputs import as_table
from separability.tables.options import ReadOptions
from separability.tables.pipeline import read_file


@pytest.fixture(autouse=True)
def flags_in_messages():
    with in_shell():
        yield


def exact_rows(table):
    return table.points.exact(np.arange(table.points.shape[0])).fractions()


def stored(record):
    return ReadSpec.from_json(json.loads(json.dumps(record.to_json())))


def assert_equal(exact, numerators, denominators):
    left = exact.numerators * np.array(denominators, object)
    assert (left == np.array(numerators, object) * np.array(exact.denominators, object)).all()


def confirm(table, data):
    """The doubles are the nearest ones, and the checker's reader sees the same table."""
    count = table.points.shape[0]
    exact, doubles = table.points.exact(np.arange(count)), dense(table.points.floats(slice(None)))
    assert np.array_equal(doubles, exact.rounded())
    assert data.digest() == table.digest()
    assert data.columns == table.points.shape[1] == len(table.columns) == len(table.sources)
    seen = list(data.rows())
    assert [row.number for row in seen] == table.source_rows(range(count))
    assert [row.label for row in seen] == [table.keys[code] for code in table.codes]
    numerators = [row.dense(data.columns) for row in seen]
    assert_equal(exact, numerators, [[row.denominator] for row in seen])
    if not table.points.relative_error:
        binary = ExactRows.from_floats(doubles)
        assert_equal(exact, binary.numerators, binary.denominators)
    assert list(data.rows({seen[-1].number, seen[0].number, 10**9})) == [seen[0], seen[-1]]
    copy = pickle.loads(pickle.dumps(table))
    assert_equal(copy.points.exact(np.arange(count)), exact.numerators, exact.denominators)
    assert (copy.lines([0]), copy.digest()) == (table.lines([0]), table.digest())
    return table


@pytest.fixture
def read(tmp_path):
    """Read a path, or text or bytes saved to a file, with both readers."""

    def read_both(content, name="data.csv", **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_file(path, ReadOptions(**options))
        return confirm(table, file_data(path, stored(table.record)))

    return read_both


@pytest.fixture
def take():
    """Take data in memory, with both readers."""

    def take_both(X, y, **options):
        table = as_table(X, y, **options)
        return confirm(table, array_data(X, y, stored(table.record)))

    return take_both


@pytest.fixture
def content():
    """A table's exact rows and the class of each."""
    return lambda table: (exact_rows(table), [table.keys[code] for code in table.codes])
