import os

import pytest

import separability as sep


@pytest.mark.parametrize("descriptor", [1, 2])
def test_nothing_replaces_a_file_that_is_printed_to(tmp_path, descriptor):
    certificate, log = sep.verify([[0], [1]], [0, 1]).certificate(), tmp_path / "log"
    saved = os.dup(descriptor)
    with open(log, "w") as file:
        os.dup2(file.fileno(), descriptor)
        try:
            with pytest.raises(sep.InputError, match="where the answer is printed"):
                certificate.save(log)
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)
    assert not log.read_text()


def test_check_does_not_ignore_labels_given_beside_a_file(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,label\n1,a\n2,b\n")
    certificate = sep.verify(path).certificate()
    sep.check(certificate, path)
    with pytest.raises(sep.InputError, match="omit y"):
        sep.check(certificate, path, ["b", "a"])
