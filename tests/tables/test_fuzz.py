"""Seeded damage. A file is refused with a message, or else all three readers agree on it."""

import os
import pickle
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from separability.checker.readers import cells
from separability.errors import InputError
from separability.tables.cells import numbers as spelling
from separability.tables.formats.csv import bulk_rows as body
from separability.tables.formats.csv import reader as delimited

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
SEEDS = {
    "commas": 'a,b,c,label\n1.5,2,u,x\n-3e2,4,"v w",y\n.5,6,u,x\n7,8,v,y\n9,0,u,x\n',
    "semicolons": "t\r\na;b;label\r\n1,5;2;0\r\n3,25;4;1\r\n5;6;0\r\n7;8;1\r\n",
    "spaces": "1.5 2 a\n3 4.5 b\n5 6 a\n7 8 b\n",
    "tabs": "a\tb\tlabel\n1\t2\t0\n3\t4\t1\n5\t6\t0\n7\t8\t1\n",
    "libsvm": "+1 1:0.5 3:2\n-1 2:1e-3 # c\n+1 qid:1 1:7\n-1 3:4\n",
    "arff": "@relation r\n@attribute a real\n@attribute b {u,'v w'}\n@attribute c {x,y}\n@data\n"
    "1.5,u,x\n2,'v w',y\n{0 3,2 y}\n",
}
PIECES = [*",;\t \n\r\"'.-+e0179:#%{}?\\x()$\0\u00a0\u2212\ufeff\u0663\x0c", "NA", "inf", "nan"]
PIECES += ["1e999999999", "e-99999", "1e400", ",,,\n", "0x1", "\n\n", "000", "9" * 20, "nan(1)"]


def damaged(text, rng):
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice([*PIECES, "", ""]) + text[at + rng.choice([0, 0, 1, 2]) :]
    return text


@pytest.mark.slow
@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files(read, content, monkeypatch, kind):
    def outcome(text, bulk_bytes, **options):
        monkeypatch.setattr(delimited, "BULK_BYTES", bulk_bytes)
        try:
            table = read(text, **options)
        except InputError as error:
            return str(error)
        return content(table), table.record, table.lines(range(len(table.codes)))

    monkeypatch.setattr(body, "PIECE_BYTES", 30)
    rng, accepted = random.Random(kind), 0
    for _ in range(ROUNDS):
        text = damaged(SEEDS[kind], rng)
        options = {"missing": rng.choice(["error", "drop-rows", "drop-columns"])}
        options |= {} if kind == "libsvm" else {"label": rng.choice([None, -1])}
        try:
            ordinary = outcome(text, 1 << 30, **options)
            assert outcome(text, 0, **options) == ordinary
        except Exception as error:
            error.add_note(f"{text!r} with {options}")
            raise
        accepted += not isinstance(ordinary, str)
    assert ROUNDS / 10 < accepted < ROUNDS


@pytest.mark.parametrize("start", ["", "\ufeff", "\ufefftitle\r\n\r\nx,kind\r\n"])
@pytest.mark.parametrize("last", ["é".encode(), "é".encode("cp1252")])
def test_bulk_parsing_of_marks_and_accents(read, content, monkeypatch, start, last):
    data = (start + "0.1,a\r\n7,b\r\n" * 200).encode() + b"1e-400," + last + b"\r\n"
    if last == "é".encode() or not start:
        expected = content(read(data))
        monkeypatch.setattr(delimited, "BULK_BYTES", 0)
        monkeypatch.setattr(body, "PIECE_BYTES", 500)
        assert content(pickle.loads(pickle.dumps(read(data)))) == expected
    else:
        monkeypatch.setattr(delimited, "BULK_BYTES", 0)
        with pytest.raises(InputError, match="is not utf-8 text"):
            read(data)


def test_both_grammars_of_numbers_agree():
    rng, found = random.Random(0), 0
    alphabet = [*"0123456789" * 2, *".,.,+-e %$()'", "000", ",000", ".000", "−", "８"]
    for _ in range(60 * ROUNDS):
        text, mark = "".join(rng.choices(alphabet, k=rng.randint(1, 6))), rng.choice(".,")
        plain = spelling.plain_number(text, mark)
        if not (plain and spelling.beyond_limits(plain)):
            assert cells.number(text, mark) == (plain and Fraction(plain).as_integer_ratio()), text
            found += plain is not None
    assert found > 10 * ROUNDS


def test_bulk_parsing_rounds_correctly(read, monkeypatch):
    rng = np.random.default_rng(1)
    doubles = rng.normal(size=600) * 10.0 ** rng.integers(-320, 300, 600)
    written = [f"{x:.17g}" for x in doubles] + ["0.00000000000000000001", "1e-400", "1e400"]
    written += ["9007199254740993.0000000000000000000000001", "2.4703282292062328e-324"]
    monkeypatch.setattr(delimited, "BULK_BYTES", 0)
    monkeypatch.setattr(delimited, "SAMPLE", 0)
    table = read("x,label\n" + "".join(f"{x},{i % 2}\n" for i, x in enumerate(written)))
    assert table.points.floats(slice(None))[:, 0].tolist() == list(map(float, written))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("0.5,1", None),
        ('"1,234",1', None),
        ("0x10,1", "line 303, column 'x' is '0x10'"),
        ("1e-999999999,1", "line 303, column 'x'.*exponent"),
        ("0." + "1" * 11_000 + ",1", "line 303, column 'x'.*digits"),
        ("inf,1", "line 303, column 'x' is infinite"),
        ("1,1,1", "line 303 has 3 fields"),
    ],
    ids=range(7),
)
def test_bulk_parsing_of_what_the_sample_does_not_show(read, content, monkeypatch, last, message):
    monkeypatch.setattr(delimited, "BULK_BYTES", 0)
    monkeypatch.setattr(delimited, "SAMPLE", 0)
    text = "x,label\n" + "7,0\n" * 300 + f"\n{last}\n"
    if message:
        with pytest.raises(InputError, match=message):
            read(text)
    else:
        assert content(read(text))[0][-1] == [Fraction(last[:-2].strip('"').replace(",", ""))]


@pytest.mark.parametrize(("rows", "unwanted"), [(200, "pandas pyarrow scipy"), (300_000, "pandas")])
def test_heavy_libraries_are_not_imported(tmp_path, rows, unwanted):
    (tmp_path / "a.csv").write_text("x,label\n" + "0.125,a\n1.5,b\n" * rows)
    script = "import sys, separability.tables.pipeline as p; p.read_file(sys.argv[1])"
    script += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.csv"], text=True)
    assert not set(unwanted.split()) & set(modules.split())
