"""Archives of named arrays: `.npz`, SciPy's sparse matrices, and safetensors."""

import json
import pickle
import zipfile
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import sparse

from separability.errors import InputError
from separability.points import streamed
from separability.tables.file_source import array_shapes

X = np.array([[0, 0], [1, 1], [0, 1], [1, 0]])
y = np.array([0, 0, 1, 1])
XOR = (X.tolist(), ["0", "0", "1", "1"])


def tensors(**named):
    """The bytes of a safetensors file, from a type, a shape and bytes for each name."""
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, (kind, shape, data) in named.items():
        offsets = [len(body), len(body := body + data)]
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body


@pytest.mark.parametrize("name", ["y", "Y_train", "labels"])
def test_one_hot_labels_win_over_another_array(read, content, tmp_path, name):
    np.savez(path := tmp_path / "a.npz", a=X, fold=[0, 1, 0, 1], **{name: np.eye(2)[y]})
    assert content(read(path)) == content(read(path, label=name)) == XOR


def test_scores_are_not_taken_for_labels(read, content, tmp_path):
    scores = np.eye(2)[y] * 0.8 + 0.1
    np.savez(path := tmp_path / "a.npz", X=X, y=scores, fold=[0, 1, 0, 1])
    with pytest.raises(InputError, match=r"array 'y'.* not one-hot.*argmax"):
        read(path, label="y")
    np.savez(path, X=X, y=scores.argmax(axis=1), fold=[0, 1, 0, 1])
    assert content(read(path)) == XOR


def test_labels_in_a_second_file_may_be_named_or_one_hot(read, content, tmp_path):
    np.save(path := tmp_path / "x.npy", X)
    np.savez(tmp_path / "y.npz", kind=y, fold=[0, 1, 0, 1])
    np.save(tmp_path / "y.npy", np.eye(2, dtype=bool)[y])
    with pytest.raises(InputError, match="'kind', 'fold' with --label"):
        read(path, labels=tmp_path / "y.npz")
    assert content(read(path, labels=tmp_path / "y.npz", label="kind")) == XOR
    assert content(read(path, labels=tmp_path / "y.npy")) == XOR


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_a_saved_sparse_matrix(read, content, tmp_path, layout):
    sparse.save_npz(path := tmp_path / "x.npz", sparse.csr_array(X).asformat(layout))
    np.save(tmp_path / "y.npy", y)
    with pytest.raises(InputError, match="without labels; name their file with --labels"):
        read(path)
    assert content(read(path, labels=tmp_path / "y.npy")) == XOR
    np.savez(path, **dict(np.load(path)), y=y)
    assert content(read(path)) == XOR


def test_a_sparse_matrix_with_an_index_out_of_range(read, tmp_path):
    parts = {"data": [1.0], "indices": [7], "indptr": [0, 1, 1], "shape": [2, 2]}
    np.savez(path := tmp_path / "x.npz", **parts, format="csr", y=[0, 1])
    with pytest.raises(InputError, match="cannot be read as a SciPy sparse matrix"):
        read(path)


@pytest.mark.parametrize(
    ("kind", "data", "values"),
    [
        ("BF16", "cd3d 0100 7f7f 80bf", [F(205, 2048), F(1, 2**133), 255 * 2**120, -1]),
        ("F16", "662e 0100 ff7b 00bc", [F(819, 8192), F(1, 2**24), 65504, -1]),
        ("F8_E4M3", "01 08 7e b8", [F(1, 512), F(1, 64), 448, -1]),
        ("F8_E5M2", "01 04 7b bc", [F(1, 2**16), F(1, 2**14), 57344, -1]),
        ("F8_E4M3FNUZ", "01 08 7f c0", [F(1, 1024), F(1, 128), 240, -1]),
        ("F8_E5M2FNUZ", "01 04 7f c0", [F(1, 2**17), F(1, 2**15), 57344, -1]),
        ("F8_E8M0", "00 7f 80 fe", [F(1, 2**127), 1, 2, 2**127]),
        ("F4", "71 a5", [F(1, 2), 6, 3, -1]),
        ("I8", "80 7f 00 ff", [-128, 127, 0, -1]),
        ("BOOL", "01 00 00 01", [1, 0, 0, 1]),
        ("U64", "ff" * 8 + "00" * 24, [2**64 - 1, 0, 0, 0]),
    ],
)
@pytest.mark.parametrize("most_loaded", [0, 100])
def test_each_type_of_tensor_is_exact(read, content, monkeypatch, most_loaded, kind, data, values):
    monkeypatch.setattr(streamed, "STREAM_CELLS", most_loaded)
    file = tensors(X=(kind, [2, 2], bytes.fromhex(data)), y=("U8", [2], b"\0\1"))
    assert content(read(file)) == ([values[:2], values[2:]], ["0", "1"])


@pytest.mark.parametrize("kind", ["F8_E4M3", "F8_E5M2", "F8_E4M3FNUZ", "F8_E5M2FNUZ", "F8_E8M0"])
def test_both_readers_agree_on_every_code(read, kind):
    codes = bytes(c for c in range(256) if (kind, c & 127) != ("F8_E5M2", 0x7C))  # infinite
    labels = bytes(c % 2 for c in codes)
    file = tensors(X=(kind, [len(codes), 1], codes), y=("U8", [len(codes)], labels))
    assert len(read(file, sheet="X", missing="drop-rows").codes) >= 248


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (("F32", [2, 2], b"\0" * 12), "not as long as its header says"),
        (("C64", [2, 2], b"\0" * 32), "type 'C64' is not read"),
        (("BF16", [2, 2], b"\x80\x7f" * 4), "is infinite"),
        (("U8", [2, -2], b""), "cannot be read as safetensors"),
        (("U8", [2, 2, 2], b"\0" * 8), r"shape \(2, 2, 2\)"),
    ],
)
def test_bad_tensors(read, tensor, message):
    with pytest.raises(InputError, match=message):
        read(tensors(X=tensor, y=("U8", [2], b"\0\1")))


def test_pickles_are_refused_with_a_remedy(read, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "x.pt", "w") as archive:
        archive.writestr("x/data.pkl", pickle.dumps(X))
        archive.writestr("x/version", "3")
    for data in (path, pickle.dumps(X), pickle.dumps(X, 2)):
        with pytest.raises(InputError, match=r"pickle.*safetensors.*savez"):
            read(data)


def test_the_arrays_of_an_archive_are_listed_in_order(tmp_path):
    np.savez(path := tmp_path / "a", stem=X, block=X, y=y)
    assert list(array_shapes(f"{path}.npz").items())[:2] == [("stem", (4, 2)), ("block", (4, 2))]
    path.write_bytes(tensors(**dict.fromkeys(["h10", "h2"], ("U8", [1, 1], b"\0"))))
    assert list(array_shapes(path)) == ["h2", "h10"]
    path.write_text("x,y\n1,2\n")
    assert array_shapes(path) == {}


def test_one_hot_labels_whatever_their_name(read, content, tmp_path):
    path, one_hot = tmp_path / "data.npz", np.eye(2)[y]
    np.savez(path, X=X, T=one_hot, fold=[0, 1, 0, 1])
    with pytest.raises(InputError, match="not clear which array holds the labels"):
        read(path)
    assert content(read(path, label="T")) == XOR
    np.savez(path, X, one_hot)
    assert content(read(path, label="arr_1")) == content(read(path, sheet="arr_0")) == XOR
    np.savez(path, X=X[:, 0], y=one_hot)
    assert content(read(path)) == (X[:, :1].tolist(), XOR[1])
    np.savez(path, X=X, y=one_hot.T, fold=[0, 1, 0, 1])
    with pytest.raises(InputError, match="array 'y'"):
        read(path)
