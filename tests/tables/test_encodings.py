"""Text is read in its encoding without a flag, and a guessed encoding gets a warning."""

from itertools import combinations

import pytest

from separability.errors import InputError
from separability.tables.formats.content import decode_text


def table(first, second, rows=20):
    return "x,label\n" + "".join(f"{i},{first}\n-{i}.5,{second}\n" for i in range(rows))


@pytest.mark.parametrize("labels", [("°C", "±"), ("ÿ", "да"), ("é", "✓"), ("μ", "😀")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("rows", [2, 300])
def test_utf8_and_marked_files_are_read_without_a_warning(read, labels, encoding, rows):
    found = read(table(*labels, rows).encode(encoding))
    assert set(found.classes) == set(labels)
    assert found.record.encoding == encoding.removesuffix("-sig")
    assert not found.warnings


@pytest.mark.parametrize(
    ("encoding", "labels", "name", "line"),
    [
        ("cp1252", ("herb", "süß"), "cp1252", 3),
        ("cp1252", ("é", "café"), "cp1252", 2),
        ("cp1252", ("œuf", "“x”"), "cp1252", 2),
        ("latin-1", ("herb", "a\x81b"), "iso8859-1", 3),
        ("utf-16-le", ("é", "café"), "utf-16-le", 1),
        ("utf-16-be", ("yes", "no"), "utf-16-be", 1),
    ],
)
def test_a_guessed_encoding_gets_a_warning(read, encoding, labels, name, line):
    data = table(*labels).encode(encoding)
    found = read(data)
    assert set(found.classes) == set(labels)
    (warning,) = found.warnings
    assert f"line {line} is not UTF-8, so the encoding was guessed to be {name};" in warning
    assert "--encoding" in warning
    assert not read(data, encoding=encoding).warnings


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
def test_short_tables_of_symbols_are_decoded_as_they_were_written(encoding):
    for labels in combinations(["Ñ", "ÿ", "€", "…", "±", "“q”", "naïve"], 2):
        for text in (table(*labels, 1), table(*labels, 1) + "\n", table(*labels)):
            assert decode_text(text.encode(encoding), None).utf8.decode() == text


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_stray_byte_is_reported_with_its_line(read, line_end):
    data = table("süß", "herb").encode() + "7,süß\n".encode("cp1252")
    assert "line 42 is not UTF-8" in read(data.replace(b"\n", line_end)).warnings[0]


def test_a_file_of_labels_gets_the_warning_too(read, tmp_path):
    (labels := tmp_path / "y.txt").write_bytes("label\nherb\nsüß\nherb\nsüß\n".encode("cp1252"))
    (warning,) = read("a,b\n1,2\n3,5\n5,1\n7,9\n", labels=labels).warnings
    assert "y.txt: line 3 is not UTF-8" in warning


def test_a_wrong_guess_that_leaves_no_rows_is_named(read):
    with pytest.raises(InputError, match=r"guessed to be utf-16.*--encoding"):
        read("一猫鳥魚".encode("utf-16-le") * 20)
