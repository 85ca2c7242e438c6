"""A small file that unpacks past the limit is refused by both readers, in little memory."""

import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zipfile

import pytest

from separability.checker.readers import ReadSpec, file_data
from separability.errors import InputError, InvalidCertificate
from separability.support import limits
from separability.tables.formats import content

PIECE = b"1,a\n2,b\n" * (1 << 17)


def zipped(*names):
    with zipfile.ZipFile(
        data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name in names:
            archive.writestr(name, PIECE * (20 // len(names)))
    return data.getvalue()


BOMBS = {
    "gzip": lambda: gzip.compress(PIECE) * 20,
    "bzip2": lambda: bz2.compress(bytes(1 << 20)) * 20,
    "xz": lambda: lzma.compress(PIECE, preset=0) * 20,
    "zip": lambda: zipped("a.csv"),
    "npz": lambda: zipped("X.npy", "y.npy"),
    "workbook in gzip": lambda: gzip.compress(zipped("xl/workbook.xml", "xl/sheet1.xml")),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_refusal_takes_little_memory(read, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "DECOMPRESSED_BYTES", 16 << 20)
    monkeypatch.setattr(content, "_FIRST_READ_BYTES", 1 << 20)
    (path := tmp_path / "bomb").write_bytes(BOMBS[kind]())
    record = ReadSpec("excel", 2, 1, sheet="S", version=2)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            read(path)
        with pytest.raises(InvalidCertificate, match="unpacks to more than the limit"):
            list(file_data(path, record).rows())
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def test_content_that_was_measured_first_is_read_whole(read, monkeypatch):
    monkeypatch.setattr(content, "_FIRST_READ_BYTES", 5)
    assert len(read(gzip.compress(b"x,label\n1,a\n2,b\n3,b\n")).codes) == 3


def test_no_table_packs_as_tightly_as_a_run_of_zeros():
    assert limits.max_unpacked_bytes(5_000) == 1 << 29
    assert limits.max_unpacked_bytes(5_000_000) == limits.DECOMPRESSED_BYTES


@pytest.mark.slow
@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_only_a_file_that_repeats_itself_is_judged_by_its_first_part(module, monkeypatch):
    monkeypatch.setattr(limits, "_FIRST_ESTIMATE_BYTES", 1 << 20)
    zeros, limit = module.compress(bytes(1 << 20)), 200 << 20

    def judged(data):
        stream = module.open(packed := io.BytesIO(data))
        return limits.unpacks_beyond(limit, stream, packed), stream.tell() >> 20

    is_refused, unpacked = judged(zeros * 20_000)
    assert is_refused
    assert unpacked <= 16
    noise = module.compress(random.Random(0).randbytes(1 << 20))
    assert judged(zeros * 16 + noise) == (False, 17)
