"""Text files as people save them. The `read` fixture also holds the checker's reader to each."""

import bz2
import gzip
import io
import lzma
import zipfile
from fractions import Fraction as F

import pytest

from separability.errors import InputError
from separability.tables.pipeline import read_file

CLEAN = "dose,weight,label\n0.1,1234.5,yes\n-2,80,no\n3.25,2000,yes\n4,-7.5,no\n"
ROWS = [[F(1, 10), F(2469, 2)], [-2, 80], [F(13, 4), 2000], [4, F(-15, 2)]]
LABELS = ["yes", "no", "yes", "no"]
SEMICOLONS = CLEAN.replace(",", ";")


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.csv", text)
    return buffer.getvalue()


def each_line(change):
    return "".join(f"{change(line)}\n" for line in CLEAN.splitlines())


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "runs of spaces": each_line(lambda line: "  " + line.replace(",", "   ") + " "),
    "aligned with tabs": CLEAN.replace(",", "\t").replace("\t80", "\t\t80"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "space before quote": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": each_line(
        lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'
    ),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("2000", '"2,000"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("234", ".234").replace("000", ".000"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "apostrophes": CLEAN.replace("1234", "1'234"),
    "accounting": CLEAN.replace("-2", "(2)").replace("-7.5", "7.5-").replace("80", "$80"),
    "percent": CLEAN.replace("0.1", "10%").replace("3.25", "325 %"),
    "typography": CLEAN.replace("-", "−").replace("80", "８０"),
    "exponents": CLEAN.replace("0.1", "1E-1").replace("2000", "+.2e+004"),
    "title": "Trial of 2024, first part\n\n" + CLEAN,
    "padded title": "Trial,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nRows,4\n" + CLEAN,
    "comments": "# made by a, b, c\n# version 2\n" + CLEAN + "# end\n",
    "savetxt": "# " + CLEAN.replace(",", " "),
    "savetxt with commas": "# " + CLEAN,
    "declared separator": "sep=;\n" + SEMICOLONS,
    "fence": f"```csv\n{CLEAN}```\n",
    "markdown": each_line(lambda line: f"| {line.replace(',', ' | ')} |").replace(
        "\n", "\n|---|---|---|\n", 1
    ),
    "units": CLEAN.replace("\n", "\nmg,kg,\n", 1),
    "dashes for units": CLEAN.replace("\n", "\n-,-,-\n", 1),
    "group names": "inputs,,output\n" + CLEAN,
    "empty rows": CLEAN.replace("no\n", "no\n\n , ,\n  \n"),
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing separator in data": CLEAN.replace("yes", "yes,").replace("no", "no,"),
    "empty first column": each_line(lambda line: "," + line),
    "letter case": CLEAN.replace("4,-7.5,no", "4,-7.5,NO"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows": ("Étude €\n" + CLEAN).encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_table(read, content, form):
    table = read(SAME[form])
    assert content(table) == (ROWS, LABELS)
    assert (table.columns, table.label) == (["dose", "weight"], "label")


def test_standard_input(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert content(read_file("-")) == (ROWS, LABELS)


def test_numbers_are_the_decimals_as_written(read, content):
    long = "0." + "0" * 5000 + "1"
    table = read(f"x,label\n1e-400,0\n1e400,1\n9007199254740993,0\n{long},1\n")
    assert content(table)[0] == [[F(1, 10**400)], [10**400], [2**53 + 1], [F(1, 10**5001)]]


def test_rows_and_lines_are_counted_apart(read):
    table = read('title\n\nx,note,label\n1,"a\nb",0\n\n?,c,1\n3,c,1\n', missing="drop-rows")
    assert (table.source_rows([0, 1]), table.lines([0, 1])) == ([0, 2], [4, 8])
    assert "1 incomplete row left out (line 7)" in table.notes


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2,a\n3,4,b\n", ["column 1", "column 2"], 2),
        ("2019,2020,class\n3,4,a\n5,6,b\n", ["2019", "2020"], 2),
        ("0,1,2\n.5,.6,0\n.7,.8,1\n.1,.2,0\n.3,.4,1\n", ["0", "1"], 4),
        ("0,1,2\n5,6,2\n7,8,1\n1,2,2\n3,4,1\n", ["column 1", "column 2"], 5),
        ("0,1,kind\n.5,.6,a\n.7,.8,b\n.1,.2,a\n", ["0", "1"], 3),
        ("colour,kind\nred,a\nred,b\nblue,a\n", ["colour=blue", "colour=red"], 3),
        ("red,a\nred,b\nblue,a\n", ["column 1=blue", "column 1=red"], 3),
        ('"x" "kind"\n"1" 5 "a b"\n"2" 6 "c"\n"3" 7 "c"\n', ["column 1", "x"], 3),
        ("x,x,kind\n1,2,a\n3,4,b\n", ["x", "x (column 2)"], 2),
        ("c,kind\n-,-\na,+\na,-\n", ["c=-", "c=a"], 3),
        ("1,2,x\n3,4,y\n", ["column 1", "column 2"], 2),
        ("1,2,y\n3,4,n\n", ["column 1", "column 2"], 2),
    ],
)
def test_headers_are_told_from_data(read, text, columns, rows):
    table = read(text, label=-1)
    assert (table.columns, len(table.codes)) == (columns, rows)


def test_a_skipped_line_that_may_be_data_gets_a_warning(read):
    assert "line 1 ('x')" in read(",,x\n1,2,y\n3,4,z\n", label=-1).warnings[0]


def test_flags_overrule_guesses(read, content):
    assert read("7,8\n1,0\n2,1\n", header=True, label="8").columns == ["7"]
    assert len(read("x,y\nu,v\nw,v\n", header=False, label=2).codes) == 3
    assert read("3,4,5\na,label\n1,0\n2,1\n", skip=1).columns == ["a"]
    assert content(read("1:a\n2:b\n", separator=":"))[0] == [[1], [2]]
    assert read("x,label\n1,犬\n2,猫\n".encode("shift_jis"), encoding="sjis").classes == (
        "犬",
        "猫",
    )


@pytest.mark.parametrize(("mark", "value"), [(",", F(1234, 1000)), (".", 1234)])
def test_an_ambiguous_comma_needs_the_flag(read, content, mark, value):
    text = "x;label\n1,234;0\n5;1\n"
    with pytest.raises(InputError, match=r"line 2 has '1,234'.*--decimal"):
        read(text)
    assert content(read(text, decimal=mark))[0] == [[value], [5]]


REFUSED = [
    ("", "no rows"),
    ("a,b,label\n", "no rows"),
    ("a,label\n1,x\n2,X\n", "only one class"),
    ("label\n0\n1\n", "no column is left"),
    ("a,b,label\n1,2,0\n3,1\n4,5,1\n", "line 3 has 2 fields but the header has 3"),
    ("a,b,label\n1,2,0\n3,1,4,1\n4,5,1\n", "line 3 has 4 fields"),
    ("a,label\n1.5,2,0\n3.5,1,1\n4.5,5,1\n", "line 2 has 3 fields but the header has 2"),
    ("1\n1,2,0\n3,4,1\n5,6,1\n", "line 1 has 1 field"),
    ("a,b,label\n1,1,0\nNaN,1,1\n2,1,1\n", "line 3, column 'a' is missing.*drop-rows.*drop-col"),
    ("a,b,label\n?,?,\n1,2,0\n3,4,1\n", "label of line 2 is missing"),
    ("a,label\n1,0\n-inf,1\n", "line 3, column 'a' is infinite"),
    ("a,label\n1,0\n2,\n3,1\n", "label of line 3 is missing.*drop-rows"),
    ("a,label\n1,0\n2,inf\n3,1\n", "label of line 3"),
    ("a,label\n1,0\ntwo,1\n3,1\n", "line 3, column 'a' is 'two', among numbers.*--categorical a"),
    ("a,label\none,u\n2,v\n3,u\n", "line 2, column 'a' is 'one'"),
    ("a,label\n1.5 kg,0\n2 kg,1\n3 kg,1\n", "line 2, column 'a' is '1.5 kg', a number with a unit"),
    ("a,label\n1_000,0\n2,1\n3,1\n", "'1_000', among numbers"),
    ("#DIV/0!,1,a\n2,3,b\n4,5,a\n", "line 1, column 1 is '#DIV/0!'"),
    ("a;b;label\n1.5;2,5;0\n2.5;3.5;1\n", "line 2, column 'b' is '2,5'.*--decimal"),
    ("a;label\n1.234;0\n567;1\n", "'1.234'.*--decimal"),
    ('a,label\n1,x\n2,"y\n3,x\n', "line 3 opens a quote"),
    ('a,label\n1,"x\n2,"y"\n3,z\n', "line 2 opens a quote"),
    ("a\tb\tlabel\n1\t2\t0\n#N/A\t4\t1\n5\t6\t1\n", "line 3, column 'a' is missing"),
    ("a,label\n1e999999999,0\n2,1\n", "line 2, column 'a'.*exponent beyond the limit"),
    ("a,label\n0e-999999999,0\n2,1\n", "exponent beyond the limit"),
    ("a,label\n1,1e999999999\n2,1\n", "exponent beyond the limit"),
    (f"a,label\n{'1' * 10_001},0\n2,1\n", "limit of 10,000 digits"),
    (f"a,label\n1,{'x' * 140_000}\n2,y\n", "line 2 has a field of more than"),
    ('[{"a": 1}]', "JSON"),
    (bytes(range(256)) * 4, "neither text nor a known format"),
    (b"\xd0\xcf\x11\xe0" + bytes(99), "save it as .xlsx"),
    (gzip.compress(CLEAN.encode())[:-9], "cannot be read as a compressed file"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_bad_input_names_the_file_the_place_and_the_remedy(read, text, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read(text)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: no such file"):
        read_file(tmp_path / "absent.csv")


@pytest.mark.parametrize("form", ["gzip", "zip"])
def test_unpacking_stops_at_the_limit(read, monkeypatch, form):
    monkeypatch.setattr("separability.support.limits.DECOMPRESSED_BYTES", 20)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(SAME[form])


def test_dense_tables_stop_at_the_limit(read, monkeypatch):
    monkeypatch.setattr("separability.support.limits.DENSE_CELLS", 11)
    with pytest.raises(InputError, match="limit of 11 cells"):
        read(CLEAN)


def test_printed_doubles_are_noticed(read):
    assert read(CLEAN).rounding == 0
    assert read("x,label\n0.30000000000000004,0\n1,1\n").rounding == 2**-53
    assert read("x,label\n1.000000000000000000e+00,0\n2,1\n").rounding == 0
